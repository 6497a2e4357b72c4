select id, sold_at::timestamp as sold_at, region, net::double as net
from (values
    (1, '2026-01-05 09:00', 'EMEA', 0.1),
    (2, '2026-01-11 09:00', 'EMEA', 0.2),
    (3, '2026-01-31 18:00', 'Côte d''Or \', 40),
    (4, '2026-01-20 09:00', null, 500),
    (5, '2026-02-01 00:00', 'EMEA', 6000)
) as sales(id, sold_at, region, net)
