- id: evalrepo-validate
  name: evalrepo validate
  description: Check the evaluations, metrics and environments. It needs no secret, network or warehouse.
  entry: evalrepo validate
  language: python
  # A changed or deleted metric can break a file that the commit leaves alone, and pre-commit never lists deleted files.
  always_run: true
  pass_filenames: false
  stages: [pre-commit, pre-merge-commit, manual]
  minimum_pre_commit_version: 3.2.0
