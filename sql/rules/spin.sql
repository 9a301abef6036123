-- One row per spin: the first member whose CDF is above the spin's point.
-- Slices and spins are laid on one line and read from the top down, which costs far less than an ASOF join.
select spin, last_value(slot ignore nulls) over (partition by run_id order by point desc, spin nulls last) as slot
from (
    select run_id, cdf as point, slot, null as spin from wheel where slice > 0
    union all
    select run_id, point, null, spin from spins
)
qualify spin is not null
