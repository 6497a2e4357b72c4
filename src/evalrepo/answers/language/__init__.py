"""What the readers of all types know of language: words, stems, names, dates and sentences."""
