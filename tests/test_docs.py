"""Every `python` and `sh` block of the README and the manual runs, page by page, in order."""

import os
import re
import subprocess
import sys
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

import foreload

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"^```(python|sh)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
FIRST_READ = {"README.md"}  # The other pages are among the slow tests.


def pages():
    for path in [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]:
        yield path.relative_to(ROOT).as_posix(), path.read_text(encoding="utf-8")


def script(text):
    """One Python program for a page, so that its blocks share variables and files."""
    lines = ["import subprocess as _subprocess"]
    for language, code in BLOCK.findall(text):
        shell = f"_subprocess.run(['sh', '-ec', {code!r}], check=True)"
        lines.append(code if language == "python" else shell)
    return "\n".join(lines)


@pytest.mark.parametrize(
    "text",
    [
        pytest.param(text, id=name, marks=[] if name in FIRST_READ else pytest.mark.slow)
        for name, text in pages()
        if BLOCK.search(text)
    ],
)
def test_the_examples_of_a_page_run(text, tmp_path):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    done = subprocess.run(
        [sys.executable, "-c", script(text)],
        cwd=tmp_path,
        env=os.environ | {"PATH": path},
        capture_output=True,
        text=True,
        timeout=900,
    )
    assert done.returncode == 0, done.stderr


def test_links_between_pages_lead_somewhere():
    broken = [
        (name, target)
        for name, text in pages()
        for target in re.findall(r"\]\((?!\w+:)([^)#\s]+)", re.sub(r"(?s)```.*?```", "", text))
        if not ((ROOT / name).parent / target).exists()
    ]
    assert broken == []


@pytest.mark.slow
def test_the_site_lists_the_api_and_calls_no_other_host(tmp_path, browser):
    pytest.importorskip("mkdocs")
    build = [sys.executable, "-m", "mkdocs", "build", "--quiet", "--site-dir", tmp_path]
    subprocess.run(build, cwd=ROOT, check=True)
    files, outside = partial(SimpleHTTPRequestHandler, directory=tmp_path), []
    with ThreadingHTTPServer(("127.0.0.1", 0), files) as server, browser.new_page() as page:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        site = f"http://127.0.0.1:{server.server_port}/"
        page.route(
            lambda url: not url.startswith(site),
            lambda route: (outside.append(route.request.url), route.abort()),
        )
        for name in ("index.html", "architecture.html", "reference/api/index.html"):
            page.goto(site + name, wait_until="networkidle")
        listed = set(page.locator("h3 .doc-object-name").all_inner_texts())
        server.shutdown()
    assert outside == []
    assert listed == {name for name in foreload.__all__ if callable(getattr(foreload, name))}
