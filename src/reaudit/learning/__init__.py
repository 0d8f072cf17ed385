"""The rows that models see, and the learners."""
