description: The number of items in completed orders.
table: orders
measure: sum(quantity)
filter: status = 'completed'
time: ordered_at
