description: What completed orders were billed, before refunds, in USD.
table: orders
measure: sum(gross)
filter: status = 'completed'
time: ordered_at
