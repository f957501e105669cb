"""Run `coatt serve`, and drive it and the report in Chromium."""

import contextlib
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

DESKTOP, PHONE = {"width": 1280, "height": 900}, {"width": 390, "height": 800}
_QUIET = ["--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync"]
_FAULTS = """() => {
  const luminance = (colour) => colour.match(/[\\d.]+/g).slice(0, 3).reduce((sum, part) => sum + part / 765, 0);
  const isDark = matchMedia("screen and (prefers-color-scheme: dark)").matches;
  return [...document.querySelectorAll("body, body *")].filter((one) => one.checkVisibility()).flatMap((one) => {
    const { backgroundColor } = getComputedStyle(one), { right, width, height } = one.getBoundingClientRect();
    const isSlab = isDark && !backgroundColor.startsWith("rgba") && luminance(backgroundColor) > 0.8 && height > 60;
    return [
      right > innerWidth + 1 && "is out of reach",
      isSlab && "is a white slab",
      one.tagName === "IMG" && !one.alt && "has no alt text",
      one.matches(".frame img") && Math.max(width, height) < 250 && "is too small",
    ].filter(Boolean).map((fault) => `${one.outerHTML.slice(0, 80)} ${fault}`);
  });
}"""


@contextlib.contextmanager
def serving(*options, **environment):
    """Gives the address and the process."""
    command = [Path(sys.executable).with_name("coatt"), "serve", *map(str, options)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=os.environ | environment) as server:
        try:
            yield next(found[0] for line in server.stderr if (found := re.search(r"http://127\S+", line))), server
        finally:
            server.terminate()


@contextlib.contextmanager
def browsing(**settings):
    """A page that fails the test on a script's error, and on any request to another machine."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=_QUIET)
        page, faults = browser.new_page(**{"viewport": DESKTOP} | settings), []
        is_elsewhere = re.compile(r"^https?://(?!127\.0\.0\.1[:/])")
        page.route(is_elsewhere, lambda route: (faults.append(route.request.url), route.abort()))
        page.on("pageerror", faults.append)
        expect.set_options(timeout=60_000)
        page.set_default_timeout(60_000)
        yield page
        assert not faults, faults


def assert_readable(page):
    assert page.evaluate(_FAULTS) == []
