"""Snake, with the rules and rewards of Smart_Snake on a board of any size."""
