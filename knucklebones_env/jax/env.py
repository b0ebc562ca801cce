"""The classic game and lines in pure JAX, as a Pgx environment."""

from __future__ import annotations

import warnings
from functools import partial

import jax.numpy as jnp
import numpy as np
import pgx
from jax.typing import ArrayLike
from numpy.typing import NDArray
from scipy.linalg import block_diag

import jax
from jax import Array

from ..envs.overseen import FORFEIT_WARNING
from ..errors import InputError
from ..game.observation import VERSION, Layout
from ..game.options import MAX_FACES, ROWS, Rules
from .state import ENV_ID, Grid, State
from .tables import CODE, FULL, SCORE_AT, tables


class Knucklebones(pgx.Env):  # type: ignore[misc]
    """The game as a Pgx environment. Every method takes one game, and can be jitted and vmapped.

    `step` is `move` and then a random `roll`, and a planner may call those two itself. Players are
    0 and 1, and `current_player` is the mover; after the end, whoever moved last.
    """

    def __init__(self, faces: int = MAX_FACES, lines: bool = False, **rule_options: object) -> None:
        super().__init__()
        self.rules = Rules.from_options({"faces": faces, "lines": lines, **rule_options})
        if self.rules.open_hand or self.rules.betting:
            raise InputError(
                f"The JAX environment plays the classic game and lines, not '{self.rules}'. "
                "For open hand and betting, use kb.BatchEnv."
            )
        self._tables = tables(self.rules)
        self._warned = False
        # An observation is unpacked from seven words: six rows, and one for the die and the turn.
        # `_fields` [word, entry] selects each entry's bits, and `_scales` [entry] shifts them down.
        rest = 1 << np.arange(MAX_FACES + 1)
        self._fields = block_diag(*[self._tables.fields] * (2 * ROWS), rest).astype(np.int32)
        self._scales = 1 / np.concatenate([*[self._tables.units] * (2 * ROWS), rest], dtype="f4")

    def start(self, first: ArrayLike = 0) -> State:
        """Empty grids with the player `first` to move, before the first roll."""
        return self._with_observation(self._new_state(jnp.zeros(2 * ROWS, jnp.int32), first))

    def move(self, state: State, action: ArrayLike) -> State:
        """The afterstate: place the die, and roll no other. An illegal move forfeits.

        Every move is illegal while a roll is due.
        """
        return self._with_observation(self._move(state, action))

    def roll(self, state: State, face: ArrayLike) -> State:
        """Let the die that is due come up as `face`, from 1. Otherwise nothing changes."""
        return self._with_observation(self._roll(state, face))

    def step(self, state: State, action: ArrayLike, key: Array | None = None) -> State:
        """Move, and roll the next die from `key`, which must be new at each step."""
        # The base class's checks are all in `_move`, where they cost less.
        return self._with_observation(self._step(state, action, key))

    def from_observation(self, observation: ArrayLike) -> State:
        """The game that a player to move sees, with them as player 0. Entries are not checked."""
        layout, values = Layout.of(self.rules), jnp.asarray(observation).astype(jnp.int32)
        if values.shape != (layout.size,):
            raise InputError(
                f"An observation under the rules '{self.rules}' has the shape ({layout.size},), "
                f"not {values.shape}. For a batch, use jax.vmap(env.from_observation)."
            )
        words = self._tables.words
        entries = values[layout.grids].reshape(2 * ROWS, -1) @ self._tables.units
        rows = jnp.asarray(words)[
            (entries[:, None] == words & self._tables.fields.sum()).argmax(axis=1)
        ]
        return self.roll(
            self._new_state(rows, 0), values[layout.dice] @ jnp.arange(1, MAX_FACES + 1)
        )

    def _init(self, key: Array) -> State:
        starter_and_die = _uniform_int(key, 2 * self.rules.faces)
        return self._roll(
            self._new_state(jnp.zeros(2 * ROWS, jnp.int32), starter_and_die & 1),
            starter_and_die // 2 + 1,
        )

    def _step(self, state: State, action: ArrayLike, key: Array | None) -> State:
        if key is None:
            raise InputError(
                "Knucklebones rolls a die at each step. Call step(state, action, key)."
            )
        return self._roll(self._move(state, action), _uniform_int(key, self.rules.faces) + 1)

    def _observe(self, state: State, player_id: Array) -> Array:
        to_move = state.current_player == player_id
        mine = _select_grid(to_move, state._mine, state._theirs)
        theirs = _select_grid(to_move, state._theirs, state._mine)
        rest = (1 << state._die >> 1) | (to_move & ~state._over) << MAX_FACES
        # One expression over the whole observation, which compiles to one loop.
        bits = jnp.int32(0)
        for word, fields in zip((*mine, *theirs, rest), self._fields, strict=True):
            bits |= word & fields
        return bits.astype(jnp.float32) * self._scales

    def _new_state(self, rows: Array, mover: ArrayLike) -> State:
        """A state before its roll, from six row words with the mover's first. Not yet observed."""
        return State(
            current_player=jnp.asarray(mover, jnp.int32),
            observation=jnp.zeros(Layout.of(self.rules).size, jnp.float32),
            rewards=jnp.zeros(2, jnp.float32),
            terminated=jnp.bool_(False),
            truncated=jnp.bool_(False),
            legal_action_mask=jnp.zeros(ROWS, jnp.bool_),
            _step_count=jnp.int32(0),
            _mine=tuple(rows[:ROWS]),
            _theirs=tuple(rows[ROWS:]),
            _die=jnp.int32(0),
            _over=jnp.bool_(False),
        )

    def _move(self, state: State, action: ArrayLike) -> State:
        mover, die, table = state.current_player, state._die, self._tables
        live = ~(state.terminated | state.truncated)
        row, facing = _row_word(state._mine, action), _row_word(state._theirs, action)
        legal = live & (die > 0) & (row & FULL == 0)
        placed = _look_up(table.placed, row & CODE, die)
        removed = _look_up(table.removed, facing & CODE, die)
        mine, theirs = (
            tuple(jnp.where(legal & (action == k), new, old) for k, old in enumerate(grid))
            for grid, new in ((state._mine, placed), (state._theirs, removed))
        )
        ends = live & (~legal | (mine[0] & mine[1] & mine[2] & FULL != 0))
        passes = live & ~ends
        reward = jnp.where(legal, jnp.sign(self._score(mine) - self._score(theirs)), -1) * ends
        terminated = state.terminated | ends | self._warn_if_any(live & ~legal)
        return state.replace(
            current_player=mover ^ passes,
            rewards=jnp.where(jnp.arange(2) == mover, reward, -reward).astype(jnp.float32),
            terminated=terminated,
            # Pgx allows every action after the end.
            legal_action_mask=terminated | (state.legal_action_mask & ~live),
            _step_count=state._step_count + live,
            _mine=_select_grid(passes, theirs, mine),
            _theirs=_select_grid(passes, mine, theirs),
            _die=jnp.where(legal, 0, die),
            _over=state._over | ends,
        )

    @partial(jax.jit, static_argnums=0)  # or each step outside `jit` would compile it again
    def _warn_if_any(self, forfeits: Array) -> Array:
        """Warn of the first forfeit, from inside compiled code too. The result is always False.

        Under a plain `vmap`, `cond` would run the callback for every game at every step, so a
        custom batching rule tests the whole batch once. A callback with declared effects would cost
        `jit` its fast dispatch, so this one is pure, and the caller must use its result or it is
        optimised away.
        """

        def warn() -> np.bool_:
            if not self._warned:
                self._warned = True
                warnings.warn(f"{FORFEIT_WARNING} See state.forfeited.", stacklevel=1)
            return np.False_

        def check(flags: Array) -> Array:
            no = jnp.bool_(False)
            return jax.lax.cond(flags.any(), lambda: jax.pure_callback(warn, no), lambda: no)

        batched = jax.custom_batching.custom_vmap(check)
        batched.def_vmap(lambda size, is_batched, flags: (batched(flags), False))
        return jnp.asarray(batched(forfeits))

    def _roll(self, state: State, face: ArrayLike) -> State:
        face = jnp.asarray(face, jnp.int32)
        due = (state._die == 0) & ~state.terminated & (face >= 1) & (face <= self.rules.faces)
        die = jnp.where(due, face, state._die)
        room = _row_word(state._mine, jnp.arange(ROWS)) & FULL == 0
        return state.replace(_die=die, legal_action_mask=state.terminated | (room & (die > 0)))

    def _score(self, grid: Grid) -> Array:
        if self._tables.pair_scores is None:
            parts = [word >> SCORE_AT for word in grid]
        else:
            parts = [
                _look_up(table, grid[row] & CODE, grid[row - 1] & CODE)
                for row, table in enumerate(self._tables.pair_scores)
            ]
        return sum(parts[1:], parts[0])

    def _with_observation(self, state: State) -> State:
        return state.replace(observation=self.observe(state))

    @property
    def id(self) -> str:
        return ENV_ID

    @property
    def version(self) -> str:
        return f"v{VERSION}"

    @property
    def num_players(self) -> int:
        return 2


def _look_up(table: NDArray[np.integer], *index: Array) -> Array:
    """`table[index]`, for one or two indices, as a flat gather with no bounds check."""
    at = index[0] if len(index) == 1 else index[0] * table.shape[1] + index[1]
    flat = jnp.asarray(table.ravel())
    return flat.at[at].get(mode="promise_in_bounds", wrap_negative_indices=False)


def _row_word(grid: Grid, row: ArrayLike) -> Array:
    """`grid[row]` for a traced `row`. A row outside the grid reads as full, and so as illegal."""
    word = jnp.int32(FULL)
    for k in range(ROWS):
        word = jnp.where(row == k, grid[k], word)
    return word


def _select_grid(condition: Array, one: Grid, other: Grid) -> Grid:
    return tuple(jnp.where(condition, a, b) for a, b in zip(one, other, strict=True))


def _uniform_int(key: Array, bound: int) -> Array:
    """A uniform integer in range(bound), with a bias of about 1 in 10**9, like the Numba dice.

    It is MurmurHash3's finaliser over the key's words. Drawing with `jax.random` would take as long
    as all the rest of a step.
    """
    x = jnp.uint32(0)
    for word in jax.random.key_data(key):
        x += word + jnp.uint32(0x9E3779B9)
        x = (x ^ x >> 16) * jnp.uint32(0x85EBCA6B)
        x = (x ^ x >> 13) * jnp.uint32(0xC2B2AE35)
        x ^= x >> 16
    return (x % bound).astype(jnp.int32)
