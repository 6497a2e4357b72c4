# A trusted metric is defined once. Questions ask for it by this file's name, with a period and filters.
description: What completed orders were billed, less refunds, in USD.
table: orders                  # a table, or a query
measure: sum(gross - refund)
filter: status = 'completed'   # always applies
time: ordered_at               # the column that a question's `start` and `end` bound
