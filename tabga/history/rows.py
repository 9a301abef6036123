"""Turns the search's steps into rows of the store."""

from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl

from tabga.search.engine.algorithm import RATES
from tabga.search.engine.records import Outline, Step
from tabga.table import Array, Floats, Ints, Table, concat, places
from tabga.variables.genomes import Genomes, to_bytes

NUMBERS = ("individual_id", "generation", "parent_1", "parent_2")
INDIVIDUAL = (*NUMBERS, "group", "origin", "genome", "fitness", "violation", "measures")
OPTIONAL = ("output_details", "call_seconds", "constraint_rows")
SAMPLE = 255
"""The members that diversity is measured on: as many as a byte can count."""
LOW_BITS = np.uint64(0x0101010101010101)


def bytes_of(step: Step, outline: Outline) -> int:
    """About how much memory a step holds."""
    individuals, genome = step.individuals, outline.bits // 8
    size = 4000 + individuals.height * (genome + 100) + step.members.height * (genome + 30)
    if "constraint_rows" in individuals:
        size += sum(100 + values.nbytes for values in individuals["constraint_rows"].flat)
    if "output_details" in individuals:
        size += sum(len(text) for text in individuals["output_details"] if text)
    return size


def frames(steps: Sequence[Step], outline: Outline, origins: list[str]) -> dict[str, pl.DataFrame]:
    """`origins` is the list that the stored codes index."""
    if not steps:
        return {}
    optional = [name for name in OPTIONAL if any(name in step.individuals for step in steps)]
    individuals = concat([step.individuals for step in steps], (*INDIVIDUAL, *optional))
    members = concat([step.members for step in steps], ("individual_id", "genome", "score", "violation"))
    generations, migrations = concat([step.generations for step in steps]), concat([step.migrations for step in steps])
    rows = {}
    if individuals.height:
        codes = np.array([origins.index(name) for name in outline.origins], np.uint8)
        individuals = individuals.add(origin=codes.take(individuals["origin"]))
        if np.isinf(individuals["violation"]).any():  # Text is slow to copy, so only now.
            individuals["error"] = concat([step.individuals for step in steps], ("error",))["error"]
        rows["evaluations"] = evaluations(individuals, outline)
        if (found := detail_rows(individuals, outline)).height:
            rows["details"] = found
    if members.height:
        ids = lists(members["individual_id"].astype(np.int32), generations["size"])
        run, island = np.divmod(generations["group"], outline.islands)
        keys = {"run": run, "island": island, **generations.select("generation", "is_partial")}
        rows["members"] = frame_of(keys).hstack([ids.alias("members")])
        rows["generations"] = summaries(generations, members, outline)
    if migrations.height:
        rows["migrations"] = migrations.frame()
    return rows


def frame_of(columns: Mapping[str, Array]) -> pl.DataFrame:
    """NaN becomes NULL. Given the columns all at once, polars would start threads for that."""
    return pl.DataFrame([pl.Series(name, column, nan_to_null=True) for name, column in columns.items()])


def blobs(genomes: Genomes, bits: int) -> pl.Series:
    width = (bits + 7) // 8
    packed = to_bytes(genomes)[:, :width].view(f"V{width}").copy().view(np.uint8)  # Whole rows copy twice as fast.
    return pl.Series("genome", packed).cast(pl.List(pl.UInt8)).cast(pl.Binary)


def lists(values: Array, sizes: Ints) -> pl.Series:
    """The values, cut into consecutive lists of those sizes."""
    if (sizes == sizes[0]).all():
        return pl.Series(values.reshape(len(sizes), -1))
    owners = pl.DataFrame({"owner": np.arange(len(sizes)).repeat(sizes), "value": values}).set_sorted("owner")
    filled = owners.group_by("owner", maintain_order=True).agg("value")
    return pl.DataFrame({"owner": np.arange(len(sizes))}).join(filled, "owner", "left", maintain_order="left")["value"]


def nested_lists(cells: Array) -> pl.Series:
    """From a matrix of arrays, a list of lists for each row; NULL if they are all empty."""
    sizes, kind = np.fromiter(map(len, cells.flat), np.int64, cells.size), pl.List(pl.Float64)
    if not sizes.any():
        return pl.repeat(None, len(cells), dtype=pl.List(kind), eager=True)
    inner = lists(np.concatenate(cells.ravel()), sizes).cast(kind).to_frame("values")
    owner = pl.Series("owner", np.arange(len(cells)).repeat(cells.shape[1]))
    return inner.group_by(owner.set_sorted(), maintain_order=True).agg("values")["values"]


def evaluations(individuals: Table, outline: Outline) -> pl.DataFrame:
    columns = {name: individuals[name].astype(np.int32) for name in NUMBERS}  # As stored, so that DuckDB need not cast.
    columns["run"], island = np.divmod(individuals["group"].astype(np.int32), outline.islands)
    columns |= {"island": island.astype(np.int16), **individuals.select("origin", "fitness", "violation")}
    if "call_seconds" in individuals:
        seconds = individuals["call_seconds"].astype(np.float32)
        columns["call_seconds"] = np.where(seconds > 0, seconds, np.nan)
    frame = frame_of(columns).hstack([blobs(individuals["genome"], outline.bits)])
    if individuals["measures"].shape[1]:
        frame = frame.hstack([pl.Series("measures", individuals["measures"])])
    if len(failed := np.isinf(individuals["violation"]).nonzero()[0]):
        reasons = [reason.encode(errors="replace").decode() for reason in individuals["error"][failed].tolist()]
        errors = pl.repeat(None, frame.height, dtype=pl.String, eager=True).scatter(failed, reasons)
        frame = frame.with_columns(error=errors, violation=pl.col("violation").replace(np.inf, None))
    return frame


def detail_rows(individuals: Table, outline: Outline) -> pl.DataFrame:
    """One row for each evaluation that has any."""
    columns = {}
    if "output_details" in individuals:
        columns["output_details"] = pl.Series(individuals["output_details"].tolist(), dtype=pl.String)
    if "constraint_rows" in individuals:
        columns["constraint_rows"] = nested_lists(individuals["constraint_rows"])
    if not columns:
        return pl.DataFrame()
    keys = {"run": individuals["group"] // outline.islands, "individual_id": individuals["individual_id"]}
    return pl.DataFrame({**keys, **columns}).filter(pl.any_horizontal(pl.col(*columns).is_not_null()))


def summaries(groups: Table, members: Table, outline: Outline) -> pl.DataFrame:
    """One row a generation, from one row for each of its islands."""
    islands, sign = outline.islands, outline.sign
    sizes = groups["size"].reshape(-1, islands).sum(axis=1)
    rates = groups["rates"].reshape(len(sizes), islands, -1).mean(axis=1)[sizes > 0]
    rows, sizes = groups.take(islands * sizes.nonzero()[0]), sizes[sizes > 0]
    first = sizes.cumsum() - sizes
    feasible, scores = members["violation"] == 0, members["score"]
    counts = np.add.reduceat(feasible, first, dtype=np.int64)
    with np.errstate(invalid="ignore", over="ignore"):
        mean = np.add.reduceat(np.where(feasible, scores, 0), first) / counts
        squares = np.add.reduceat(np.where(feasible, scores - mean.repeat(sizes), 0) ** 2, first)
        columns: dict[str, Array] = {
            "run": rows["group"] // islands,
            **rows.select("generation", "evaluations", "hypervolume", "is_partial"),
            "size": sizes,
            "feasible_members": counts,
            "best": sign * np.fmax.reduceat(np.where(feasible, scores, np.nan), first),
            "mean": sign * mean,
            "stddev": np.sqrt(squares / counts),
            "best_so_far": np.where(rows["violation"] == 0, sign * rows["score"], np.nan),
            "least_violation": rows["violation"],
            "diversity": diversity(members["genome"], sizes, outline.bits),
            **dict(zip(RATES, rates.T, strict=True)),
        }
    return frame_of(columns)


def diversity(genomes: Genomes, sizes: Ints, bits: int) -> Floats:
    """The mean share of loci at which two members differ, in each consecutive population."""
    counted = np.minimum(sizes, SAMPLE)
    if (sizes > SAMPLE).any():
        owners = np.arange(len(sizes)).repeat(counted)
        spread = places(owners) * sizes[owners] // counted[owners]
        genomes = genomes.take((sizes.cumsum() - sizes)[owners] + spread, axis=0)
    words, differing = np.ascontiguousarray(genomes.T), np.zeros(len(sizes))
    for shift in np.arange(8, dtype=np.uint64):
        # Adding words counts the ones at eight loci at once, each in a byte of its own.
        sums = np.add.reduceat((words >> shift) & LOW_BITS, counted.cumsum() - counted, axis=1)
        ones = np.ascontiguousarray(sums.T).view(np.uint8)
        differing += np.einsum("ij,ij->i", ones, counted.astype(np.uint8)[:, None] - ones, dtype=np.int64)
    shares: Floats = 2 * differing / np.maximum(counted * (counted - 1), 1) / bits
    return shares
