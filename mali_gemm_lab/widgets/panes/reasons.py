"""Why ACL chose a config, as HTML: a few sentences, with the raw path folded beneath them."""

from mali_gemm_lab.heuristics import Decision
from mali_gemm_lab.plots import html


def reasons_html(decision: Decision) -> str:
    path = html.folded("Every step through the rules", html.preformatted(str(decision)))
    return html.paragraph(decision.reasons, "text") + path
