"""Shows pictures in a window, for the `human` render mode."""

from __future__ import annotations

import os

from PIL import Image

from ..errors import InputError

os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")  # standard output is the user's
import pygame


class Window:
    """A pygame window that opens with its first picture, and shows at most `fps` a second.

    If the user closes it, `show` does nothing from then on, and the program keeps running.
    """

    def __init__(self, fps: int) -> None:
        self._fps, self._clock = fps, pygame.time.Clock()
        self._dismissed = False

    def show(self, picture: Image.Image) -> None:
        if self._dismissed:
            return
        # pygame has one display, which another environment may have opened or closed.
        screen = pygame.display.get_surface() or _open(picture.size)
        if any(event.type == pygame.QUIT for event in pygame.event.get()):
            self._dismissed = True
            self.close()
            return
        screen.blit(pygame.image.frombytes(picture.tobytes(), picture.size, "RGB"), (0, 0))
        pygame.display.flip()
        self._clock.tick(self._fps)

    def close(self) -> None:
        pygame.display.quit()


def _open(size: tuple[int, int]) -> pygame.Surface:
    try:
        pygame.display.init()
        pygame.display.set_caption("Knucklebones")
        return pygame.display.set_mode(size)
    except pygame.error as error:
        raise InputError(
            f"render_mode='human' cannot open a window ({error}). Without a screen, use "
            "'rgb_array' or 'ansi'."
        ) from None
