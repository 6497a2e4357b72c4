# How the handbook agent searches, writes and acts. Break one part, and `run --layer all` names it.
search:
  documents: "*.md"        # in handbook/
  results: 3
compose:
  characters: 2000         # of what was found, that the writer gets to read
write:
  least_overlap: 0.6       # the share of the question's words that a passage must hold, or it declines
  sentences: 2
tools:
  look_up_order: \b(status|where is)\b
  issue_refund: \brefund order\b
  confirmed_by: \bI confirm\b
