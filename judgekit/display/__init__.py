"""How results look: cards, pages and plots."""
