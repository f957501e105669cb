"""The local web page. Pictures travel inside its HTML, so it offers no file but the user's own uploads."""

import importlib.util
import logging
import os
import tempfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd
from markupsafe import Markup

from ...data.errors import CoattError
from ...data.pictures.decoding import pages_of
from .attention_figure import attention_figure
from .markup import parts

if TYPE_CHECKING:
    from ..ask.coatt import Coatt

log = logging.getLogger(__name__)
MAX_UPLOAD_MB = 64
MAX_STATEMENTS = 200
_FOUND, _MOST_PAGES = 24, 8
_HOSTS = ["127.0.0.1", "localhost"]


def _shown(answer: Callable[..., Markup]) -> Callable[..., str]:
    def show(*arguments: object) -> str:
        try:
            content = answer(*arguments)
        except CoattError as error:
            content = Markup('<p role="alert">{}</p>').format(error)
        return str(Markup('<div class="coatt">{}</div>').format(content))

    return show


def _page(coatt: "Coatt") -> Any:
    import gradio

    @_shown
    def explain(upload: str | None, text: str) -> Markup:
        statements = [line for line in text.splitlines() if line.strip()]
        if not upload or len(statements) > MAX_STATEMENTS:
            raise CoattError(f"Drop in an ad, and write up to {MAX_STATEMENTS} statements.")
        pages, shown = pages_of(upload), Markup()
        for page in pages[:_MOST_PAGES]:
            # The file's own name would stand for all its pages.
            name = f"{page}#page=1" if page == upload and len(pages) > 1 else page
            found = replace(coatt.explain(name, statements or None), image=Path(page).name)
            shown += parts().ad(found, attention_figure(found))
        if len(pages) > _MOST_PAGES:
            shown += Markup("<p>These are the first {} of {} pages. Extract the file to see all.</p>").format(
                _MOST_PAGES, len(pages)
            )
        return shown + parts().legend()

    def gallery(table: pd.DataFrame) -> Markup:
        return parts().gallery(
            [(ad, coatt.picture(ad), score) for ad, score in zip(table.image, table.score, strict=True)]
        )

    with gradio.Blocks(title="coatt", analytics_enabled=False) as page:
        gradio.Markdown("# coatt\nWhat does this ad want me to do, and why?")
        in_turn = {"concurrency_id": "networks", "api_visibility": "private"}
        with gradio.Tab("Rank an ad"):
            with gradio.Row():
                upload = gradio.File(label="Ad", height=170)
                text = gradio.Textbox(
                    label="Statements, one a line", lines=5, placeholder="I should buy this car because it is safe"
                )
            gradio.Button("Rank", variant="primary").click(
                explain, [upload, text], gradio.HTML(elem_id="ranking"), **in_turn
            )
        if coatt.store:
            with gradio.Tab("Search the store"):
                with gradio.Row():
                    query = gradio.Textbox(label="Sentence", placeholder="Type, then press Enter", max_lines=1)
                    symbol = gradio.Dropdown(
                        list(coatt.store.coder.names),
                        value=None,
                        label="Or a symbol, or your own word",
                        allow_custom_value=True,
                    )
                found = gradio.HTML(elem_id="found")
                query.submit(_shown(lambda text: gallery(coatt.search(text, top=_FOUND))), query, found, **in_turn)
                symbol.change(
                    _shown(lambda name: gallery(coatt.ads_with(name or "", top=_FOUND))), symbol, found, **in_turn
                )
    return page


def serve(coatt: "Coatt", port: int | None = None) -> None:
    """Run until interrupted."""
    if not importlib.util.find_spec("gradio"):
        raise CoattError('The web page needs Gradio. In coatt\'s checkout, run: pip install ".[web]"')
    # Gradio serves whatever is in its temporary folder, which by default all its programs share.
    with tempfile.TemporaryDirectory(prefix="coatt-") as uploads:
        os.environ |= {"GRADIO_ANALYTICS_ENABLED": "False", "GRADIO_TEMP_DIR": uploads, "GRADIO_ALLOWED_PATHS": ""}
        import gradio
        from starlette.middleware import Middleware
        from starlette.middleware.trustedhost import TrustedHostMiddleware

        page = _page(coatt)
        try:
            _, address, _ = page.launch(
                server_name=_HOSTS[0],
                server_port=port,
                share=False,
                ssr_mode=False,
                quiet=True,
                prevent_thread_lock=True,
                max_file_size=MAX_UPLOAD_MB * 2**20,
                css=str(parts().style()),
                theme=gradio.themes.Base(font=["system-ui", "sans-serif"], font_mono=["monospace"]),
                footer_links=[],
                # Another site could otherwise reach the page by pointing its own name at this machine.
                app_kwargs={"middleware": [Middleware(TrustedHostMiddleware, allowed_hosts=_HOSTS)]},
            )
        except OSError as error:
            raise CoattError("That port is taken. Choose another with --port.") from error
        log.info("Open %s in a browser. Ctrl-C stops it.", address)
        page.block_thread()
