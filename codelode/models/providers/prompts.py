"""The words that some models were trained to find before a query or a document, and that no server adds for them."""

import re
from typing import NamedTuple


class Prompts(NamedTuple):
    document: str = ""
    query: str = ""


BY_MODEL = {
    r"gemini-embedding-2|embeddinggemma": Prompts("title: none | text: ", "task: code retrieval | query: "),
    r"nomic-embed-text": Prompts("search_document: ", "search_query: "),
    r"\be5-(small|base|large)(?!-instruct)": Prompts("passage: ", "query: "),
    r"arctic-embed(2|-.-v2)": Prompts(query="query: "),
    r"mxbai-embed-large|arctic-embed|bge-(small|base|large)(?!-zh)": Prompts(
        query="Represent this sentence for searching relevant passages: "
    ),
    r"qwen3-embedding": Prompts(query="Instruct: Given a question, retrieve the code that answers it\nQuery:"),
}


def prompts_for(model: str) -> Prompts:
    return next((prompts for name, prompts in BY_MODEL.items() if re.search(name, model, re.IGNORECASE)), Prompts())
