import hashlib
import threading
from collections import Counter
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from twasflow.data.blocks import Block, is_mhc
from twasflow.data.chromosomes import AUTOSOMES, CHROMOSOMES
from twasflow.errors import InputError
from twasflow.io import blocks as formats
from twasflow.io.blocks import count_blocks, published_blocks, published_names, read_blocks
from twasflow.workflow.jobs import download_blocks

BED = "chr2\t1000\t2000\nchr2\t2000\t30000\nchr10\t0\t500\nchrX\t5\t9\n"
NAMES = ["2:1000-2000", "2:2000-30000", "10:0-500", "X:5-9"]


def read(tmp_path, text, chromosomes=CHROMOSOMES):
    path = tmp_path / "blocks.bed"
    path.write_text(text)
    return [block.name for block in read_blocks(path, chromosomes)]


@pytest.mark.parametrize(
    "text",
    [
        BED,
        "chr \t start \t stop\n" + BED.replace("\t", " \t "),
        "#chrom\tchromStart\tchromEnd\n" + BED,
        "contig\tleft\tright\n" + BED,
        "track name=blocks\n" + BED,
        "track name=blocks description=mine\n" + BED.replace("\t", " "),
        "My blocks\n\nCHR;START;END\n" + BED.replace("\t", ";").replace("30000", "30.000"),
        BED.replace("chr", "").replace("X", "23").replace("30000", "3e+04"),
        "".join(reversed(BED.splitlines(True))) + BED + "chrY\t1\t2\n",
        BED.replace("\n", "\tname\n"),
        "id,chr,start,stop\n" + BED.replace("chr", "7,").replace("\t", ","),
        BED.replace("2000\t30000", "2000\tNone\nchr2\tNone\tNone\nchr2\tNone\t30000"),
    ],
)
def test_every_way_to_write_blocks(tmp_path, text):
    assert read(tmp_path, text) == NAMES


def test_only_the_chosen_chromosomes_count(tmp_path):
    assert read(tmp_path, BED, ["10"]) == ["10:0-500"]
    assert count_blocks(str(tmp_path / "blocks.bed"), "GRCh37", ["2", "3"]) == 2


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (BED + "chr2\t1500\t1600\n", "overlap"),
        (BED + "chr3\t20\t10\n", "line 5 does not stop after"),
        (BED + "chr3\t1.5\t10\n", "line 5 has no start or stop"),
        (BED + "chr3\t1\tNone\n", "line 5 has no start or stop"),
        (BED + "Total\t1\t10\n", "line 5 does not start with a chromosome"),
        ("chr1\t100\n", "three columns"),
        ("chr\tstart\tstop\n", "no block"),
    ],
)
def test_bad_blocks_are_refused(tmp_path, text, message):
    with pytest.raises(InputError, match=rf"blocks\.bed: .*{message}"):
        read(tmp_path, text)


def test_too_many_blocks_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(formats, "MAX_BLOCKS", 3)
    with pytest.raises(InputError, match="limit"):
        read(tmp_path, BED)


@pytest.mark.parametrize("build", ["GRCh37", "GRCh38"])
def test_the_mhc_is_on_chromosome_6(build):
    assert is_mhc(Block("6", 31_000_000, 32_000_000), build)
    assert not is_mhc(Block("6", 34_000_000, 35_000_000), build)
    assert not is_mhc(Block("7", 31_000_000, 32_000_000), build)


def test_published_names_and_their_aliases():
    for build in "GRCh37", "GRCh38":
        assert published_blocks("eas", build) == published_blocks("ASN", build) is not None
    assert published_blocks("SAS", "GRCh37") is None
    assert count_blocks("EUR", "GRCh37", CHROMOSOMES) == 1703
    with pytest.raises(InputError, match="For X"):
        count_blocks("EUR", "GRCh37", ["X"])


@pytest.mark.parametrize("build", ["GRCh37", "GRCh38"])
def test_checksums_and_counts_are_those_of_the_published_files(real_data, build):
    for name in published_names(build):
        path = real_data / "blocks" / f"{name}.{build}.bed"
        published = published_blocks(name, build)
        assert hashlib.sha256(path.read_bytes()).hexdigest() == published.sha256
        assert Counter(block.chrom for block in read_blocks(path, AUTOSOMES)) == published.counts


def test_the_african_blocks_lose_no_region(real_data):
    blocks = read_blocks(real_data / "blocks" / "AFR.GRCh37.bed", ["11"])
    assert [block.stop for block in blocks[:-1]] == [block.start for block in blocks[1:]]


@pytest.fixture
def mirror(monkeypatch):
    """A loopback server, as a dict of its files, for which BED is the published EUR set."""
    files = {}

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            content = files.get(self.path.rpartition("/")[2])
            self.send_response(404 if content is None else 200)
            self.end_headers()
            self.wfile.write(content or b"")

    checksum = hashlib.sha256(BED.encode()).hexdigest()
    monkeypatch.setitem(formats._PUBLISHED, ("EUR", "GRCh37"), (checksum, "1 " * 22))
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        monkeypatch.setenv("TWASFLOW_BLOCKS_URL", f"http://127.0.0.1:{server.server_port}/")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield files
        server.shutdown()


def test_a_download_is_kept_byte_for_byte(tmp_path, mirror):
    mirror["EUR.b37.bed"] = BED.encode()
    download_blocks.run(name="EUR", build="GRCh37", output=str(tmp_path / "EUR.bed"))
    assert (tmp_path / "EUR.bed").read_text() == BED


@pytest.mark.parametrize(("content", "message"), [(BED[:20].encode(), "checksum"), (None, "404")])
def test_a_bad_download_leaves_no_file(tmp_path, mirror, content, message):
    mirror["EUR.b37.bed"] = content
    with pytest.raises(InputError, match=f"{message}.*TWASFLOW_BLOCKS_URL"):
        download_blocks.run(name="EUR", build="GRCh37", output=str(tmp_path / "EUR.bed"))
    assert not list(tmp_path.iterdir())


def test_the_published_grch38_blocks_get_their_centromeres_back(real_data):
    blocks = read_blocks(real_data / "blocks" / "EUR.GRCh38.bed", AUTOSOMES)
    # SPI1, and IL17RA before the first published block of its chromosome.
    for chrom, pos in (("11", 47_360_000), ("22", 17_090_000)):
        assert sum(b.chrom == chrom and b.start <= pos < b.stop for b in blocks) == 1
