"""Read yes or no from an answer: by the word itself, by what it states, or by its figures."""
