-- One row per member of a generation. `score` is its fitness, negated when minimising, and `merit` is the score of a
-- feasible member, kept small enough to be squared. A failed member has an infinite violation.
select *, case when violation = 0 then least(greatest(score, -1e150), 1e150) end as merit
from members
