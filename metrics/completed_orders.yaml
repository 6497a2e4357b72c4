description: The number of completed orders, refunded or not.
table: orders
measure: count(*)
filter: status = 'completed'
time: ordered_at
