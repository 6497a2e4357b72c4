# The file's name is the evaluation's id. `evalrepo validate` checks it, and `evalrepo run` runs it.
name: Example
questions:
  - id: january-orders
    question: How many orders were completed in January 2026?
    status: pending          # remove this line once the question and its answer are your own
    expect:
      value: 412             # or `sql: select ...`, or `metric: {name: ...}`
      tolerance: 0           # exact; a quantity has 3% by default
