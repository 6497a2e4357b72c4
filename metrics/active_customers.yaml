description: The number of customers with a completed order.
table: orders
measure: count(distinct customer_id)
filter: status = 'completed'
time: ordered_at
