-- The tables behind the views, in format 1; each file of upgrades/ leads on to the next format.
-- They hold genomes as packed bytes, and populations as lists of ids.
create schema tabga_store;

create table tabga_store.format as select 1 as format_version;

create table tabga_store.problems (
    problem_schema varchar, problem varchar, problem_text varchar, description json, fingerprint json, views varchar[]
);

create table tabga_store.searches (
    search varchar, first_run integer, runs integer, parcels integer, options json, state blob
);

create table tabga_store.runs (
    run_id integer, search varchar, problem varchar, problem_schema varchar, algorithm varchar, settings json,
    seed bigint, status varchar, stop_reason varchar, evaluations integer, failures integer, generations integer,
    evaluations_to_target integer, generations_to_target integer, best double, violation double,
    best_individual_id integer, best_genome blob, samples integer, front integer[], reference double[],
    started timestamp, updated timestamp, seconds double, tabga_version varchar, duckdb_version varchar,
    sign integer, bits integer, wheel varchar, origins varchar[]
);

create table tabga_store.evaluations (
    run_id integer, individual_id integer, generation integer, island smallint, origin utinyint,
    parent_1 integer, parent_2 integer,
    -- Genomes hardly compress, and trying to would cost more than all the rest of a write.
    genome blob using compression uncompressed,
    fitness double, violation double, measures double[], error varchar
);

create table tabga_store.members (
    run_id integer, generation integer, island smallint, members integer[], is_partial boolean
);

create table tabga_store.generations (
    run_id integer, generation integer, evaluations integer, size integer, feasible_members integer,
    best double, mean double, stddev double, best_so_far double, least_violation double, diversity double,
    hypervolume double, mutation_rate double, crossover_rate double, descendants double, climb_length double,
    climb_rate double, is_partial boolean
);

create table tabga_store.migrations (
    run_id integer, generation integer, individual_id integer, from_island smallint, to_island smallint
);

create table tabga_store.limits (
    run_id integer, individual_id integer, name varchar, label varchar, value double, min double, max double
);
