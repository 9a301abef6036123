"""Genomes as packed words: one row each, locus 0 in the top bit of word 0, unused bits zero."""

from functools import cache
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from tabga.table import Array, Ints, Mask, starts

Genomes: TypeAlias = NDArray[np.uint64]

GOLDEN = np.uint64(0x9E3779B97F4A7C15)
MIXERS = ((np.uint64(30), np.uint64(0xBF58476D1CE4E5B9)), (np.uint64(27), np.uint64(0x94D049BB133111EB)))


def words(bits: int) -> int:
    return (bits + 63) // 64


def to_bytes(genomes: Genomes) -> NDArray[np.uint8]:
    return genomes.astype(">u8", order="C").view(np.uint8)


def from_bytes(rows: NDArray[np.uint8]) -> Genomes:
    padded = np.zeros((len(rows), 8 * words(8 * rows.shape[1])), np.uint8)
    padded[:, : rows.shape[1]] = rows
    return padded.view(">u8").astype(np.uint64)


def unpack(genomes: Genomes, bits: int) -> Mask:
    return np.unpackbits(to_bytes(genomes), axis=1, count=bits).view(np.bool_)


def pack(bits: Array) -> Genomes:
    return from_bytes(np.packbits(bits, axis=1))


def fingerprints(genomes: Genomes, groups: Ints | None = None) -> NDArray[np.uint64]:
    """A 64-bit hash of each genome, and of its group if given, for finding equal ones."""
    mixed = scramble(genomes ^ salts(genomes.shape[1]))
    hashes: NDArray[np.uint64] = np.einsum("ij->i", mixed)
    return hashes if groups is None else hashes + groups.astype(np.uint64) * GOLDEN


@cache
def salts(count: int) -> NDArray[np.uint64]:
    return scramble(np.arange(1, count + 1, dtype=np.uint64) * GOLDEN)


def scramble(numbers: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """SplitMix64's finaliser, in place."""
    for shift, factor in MIXERS:
        numbers ^= numbers >> shift
        numbers *= factor
    numbers ^= numbers >> np.uint64(31)
    return numbers


class Fields:
    """`count` unsigned fields of `width` bits, side by side from locus `offset`."""

    def __init__(self, offset: int, count: int, width: int, gray: bool) -> None:
        self.offset, self.count, self.width, self.gray = offset, count, width, gray and width > 1
        self.end = offset + count * width
        loci = offset + width * np.arange(count)
        self.first_word, self.last_word = loci // 64, (loci + width - 1) // 64
        self.shift = (loci % 64).astype(np.uint64)
        self.split = (self.last_word > self.first_word).nonzero()[0]
        self.word_starts = starts(self.first_word)
        self.gray_shifts = [1 << power for power in range((width - 1).bit_length())] if self.gray else []

    def read(self, genomes: Genomes) -> Array:
        """The codes, a column a field: bytes for single bits, otherwise int64."""
        if self.width == 1:
            return unpack(genomes, self.end)[:, self.offset :].view(np.uint8)
        codes = genomes.take(self.first_word, axis=1) << self.shift
        if len(self.split):
            codes |= genomes.take(self.last_word, axis=1) >> (64 - self.shift)
        codes >>= np.uint64(64 - self.width)
        for shift in self.gray_shifts:
            codes ^= codes >> np.uint64(shift)
        return codes.view(np.int64)

    def write(self, genomes: Genomes, codes: Ints) -> None:
        """Put codes into fields that are still zero."""
        if self.width == 1:
            bits = np.zeros((len(codes), 64 * genomes.shape[1]), np.uint8)
            bits[:, self.offset : self.end] = codes
            genomes |= np.packbits(bits, axis=1).view(">u8")
        elif self.count:
            top = (codes ^ (codes >> 1) if self.gray else codes).astype(np.uint64) << np.uint64(64 - self.width)
            heads = np.bitwise_or.reduceat(top >> self.shift, self.word_starts, axis=1)
            genomes[:, self.first_word[self.word_starts]] |= heads
            if len(self.split):
                genomes[:, self.last_word[self.split]] |= top[:, self.split] << (64 - self.shift[self.split])

    def sql(self, genome: str) -> str:
        """`read` in SQL: the list of codes in a BIT expression."""
        loci = f"range({self.offset}, {self.end}, {self.width})"
        if self.width == 1:
            return f"[get_bit({genome}, locus::integer) for locus in {loci}]"
        # One pass: a substring for each field would take quadratic time.
        text = f"substring({genome}::varchar, {self.offset + 1}, {self.end - self.offset})"
        codes = f"[field::bit::ubigint::bigint for field in regexp_extract_all({text}, '.{{{self.width}}}')]"
        for shift in self.gray_shifts:
            codes = f"[xor(code, code >> {shift}) for code in {codes}]"
        return codes
