description: Gross revenue for each completed order, in USD.
table: orders
measure: sum(gross) / count(*)
filter: status = 'completed'
time: ordered_at
