description: What was paid back on completed orders, in USD, by the day of the order.
table: orders
measure: sum(refund)
filter: status = 'completed'
time: ordered_at
