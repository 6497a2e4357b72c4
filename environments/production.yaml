# Which agent is asked, and where the trusted queries run. Paths are relative to the repository's root.
branch: main

agent:
  kind: python
  function: demo/agent.py:answer

layers:
  action: {function: demo/librarian.py:plan}   # it plans tool calls, and executes none

warehouse:
  files: demo/data/*.csv   # each file is a table: orders.csv is `orders`
