# An evaluation is a list of questions with trusted answers. The file's name is its id: `evalrepo run revenue`.
name: Revenue
description: The money figures that the shop reports each month.
# The default for this file. Without it, an answer within 3% would pass; these must be right to the cent.
tolerance: {absolute: 0.01}

questions:
  # A trusted answer is one of three things. `value` is a figure that somebody has signed off.
  - id: december-net-revenue
    question: What was net revenue in December 2025?
    status: golden   # a golden failure fails the gate, whatever the pass rate
    tags: [bu:finance, topic:revenue]
    source: December month-end close
    expect: "$22,022.21"   # short for {value: "$22,022.21"}; the sign makes it a currency

  # `metric` uses a definition in metrics/. `start` and `end` are whole days, both included.
  - id: january-net-revenue
    question: What was net revenue in January 2026, in USD?
    status: golden
    tags: [bu:finance, topic:revenue]
    expect:
      metric: {name: net_revenue, start: 2026-01-01, end: 2026-01-31}
      unit: USD   # an answer in another currency fails

  - id: february-emea-net-revenue
    question: How much revenue did we make in Europe in February 2026?
    tags: [bu:finance, topic:revenue]
    expect:
      metric: {name: net_revenue, start: 2026-02-01, end: 2026-02-28, where: {region: EMEA}}
      unit: USD

  - id: q1-gross-revenue
    question: What was gross revenue in the first quarter of 2026?
    tags: [bu:finance, topic:revenue]
    expect:
      metric: {name: gross_revenue, start: 2026-01-01, end: 2026-03-31}
      unit: USD

  - id: march-web-and-app-gross-revenue
    question: What were gross sales through the website and the mobile app in March 2026?
    tags: [bu:sales, topic:revenue]
    expect:
      metric:
        name: gross_revenue
        start: 2026-03-01
        end: 2026-03-31
        where: {channel: [web, app]}   # a list means any of these
      unit: USD

  - id: february-average-order-value
    question: What was our AOV in Feb 2026?
    tags: [bu:sales, topic:revenue]
    expect:
      metric: {name: average_order_value, start: 2026-02-01, end: 2026-02-28}
      unit: USD

  # `sql` is one read-only query that gives one value.
  - id: q1-equipment-net-revenue
    question: What were net sales of equipment in Q1 2026?
    tags: [bu:sales, topic:revenue, topic:products]
    expect:
      sql: |
        select sum(gross) - sum(refund)
        from orders
        join products using (product)
        where status = 'completed'
          and category = 'Equipment'
          and ordered_at >= '2026-01-01' and ordered_at < '2026-04-01'
      unit: USD

  - id: march-refunds
    question: How much was refunded in March 2026?
    tags: [bu:finance, topic:refunds]
    expect:
      metric: {name: refunds, start: 2026-03-01, end: 2026-03-31}
      unit: USD

  - id: january-refund-rate
    question: What share of January's gross revenue was refunded?
    tags: [bu:finance, topic:refunds]
    expect:
      sql: |
        select 100.0 * sum(refund) / sum(gross)
        from orders
        where status = 'completed' and ordered_at >= '2026-01-01' and ordered_at < '2026-02-01'
      type: percent                 # in points: 10 means 10%
      tolerance: {absolute: 0.05}   # also in points

  - id: q1-net-to-gross
    question: What was the ratio of net revenue to gross revenue in Q1 2026?
    tags: [bu:finance, topic:refunds]
    expect:
      sql: |
        select sum(gross - refund) / sum(gross)
        from orders
        where status = 'completed' and ordered_at >= '2026-01-01' and ordered_at < '2026-04-01'
      type: ratio       # a fraction: 0.9, which an answer of "90%" equals
      tolerance: 0.1%   # relative to the trusted value

  # A pending question waits for review and is not asked. The shop has no cost data to answer this one yet.
  - id: q1-gross-margin
    question: What was gross margin in Q1 2026?
    status: pending
    tags: [bu:finance, topic:margin]
