"""A stand-in for a language model, which reads the prompt as a person would."""

import re


def first_legal(prompt):
    row = re.search(r"You can place it in row (\d)", prompt)[1]
    hand = re.search(r"Your hand: (\d)", prompt)
    return f"Row 3 is tempting.\n\n**Answer:** {f'{hand[1]} in row {row}' if hand else row}"
