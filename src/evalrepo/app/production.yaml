# Which agent is asked, and where the trusted queries run. `evalrepo doctor` checks both.
branch: main

agent:
  kind: http                 # or command, python, recorded
  url: ${AGENT_URL}
  # headers: {Authorization: "Bearer ${AGENT_TOKEN}"}

# warehouse:                 # needed for `sql` and `metric` answers
#   url: ${WAREHOUSE_URL}    # or `files: data/*.csv`
