name: Sales
description: What sells, where, and to whom.

questions:
  - id: q1-units-sold
    question: How many units did we sell in Q1 2026?
    tags: [bu:sales, topic:products]
    expect:
      metric: {name: units_sold, start: 2026-01-01, end: 2026-03-31}
      type: count
      tolerance: 0

  - id: march-active-customers
    question: How many active customers did we have in March 2026?
    tags: [bu:marketing, topic:customers]
    expect:
      metric: {name: active_customers, start: 2026-03-01, end: 2026-03-31}
      type: count
      tolerance: 0

  # Text is compared whole, whatever its case and spacing, with the `value` that the agent returns
  # beside its prose, or with a bare reply.
  - id: q1-top-channel
    question: Which channel had the most completed orders in Q1 2026?
    tags: [bu:sales, topic:channels]
    expect: {value: web, type: text}

  - id: february-top-product
    question: Which product sold the most units in February 2026?
    tags: [bu:sales, topic:products]
    expect:
      sql: |
        select product
        from orders
        where status = 'completed' and ordered_at >= '2026-02-01' and ordered_at < '2026-03-01'
        group by product
        order by sum(quantity) desc
        limit 1
      type: text

  # A trial question is asked and scored apart. It never fails the gate, so it is a safe way to try one out.
  - id: q1-business-buyers
    question: How many business customers bought from us in Q1 2026?
    status: trial
    tags: [bu:marketing, topic:customers]
    expect:
      sql: |
        select count(distinct customer_id)
        from orders
        join customers using (customer_id)
        where status = 'completed'
          and segment = 'business'
          and ordered_at >= '2026-01-01' and ordered_at < '2026-04-01'
      tolerance: 0
