"""What a run or a scoring gives back: plain data, saved and loaded with no model."""
