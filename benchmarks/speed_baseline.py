"""The published procedure, written plainly: one call at a time, in float32, with nothing reused.

Two things are in its favour: it asks no follow-up questions, and the claim judge's free text is
paid for but not allowed to change the answer.
"""

import asyncio
import statistics
import time

from ragenta.schemas.questions import Question
from ragenta.schemas.records import Answer
from ragenta.schemas.requests import Usage
from ragenta.schemas.settings import Settings
from ragenta.tasks.indexing import prepare_index
from ragenta.tasks.retrieval import HybridRetriever
from ragenta.workers.engines import agent_models
from ragenta.workers.host import ModelHost
from ragenta.workers.io.inputs import read_questions


def judge_prompt(question: str, passage: str, draft: str) -> str:
    return (
        "You judge documents that a search returned. Reply Yes only if the document gives specific "
        "information for the question, and the answer answers the question from that document. "
        f"Otherwise reply No.\n\nDocument: {passage}\n\nQuestion: {question}\n\nAnswer: {draft}"
        "\n\nReply Yes or No."
    )


class PlainModel:
    def __init__(self, name: str) -> None:
        import torch
        import transformers

        transformers.logging.disable_progress_bar()
        self.tokenizer = transformers.AutoTokenizer.from_pretrained(name)
        self.model = transformers.AutoModelForCausalLM.from_pretrained(name, dtype="float32")
        self.model.to("cuda" if torch.cuda.is_available() else "cpu")
        self.usage = Usage()

    def ask(self, prompt: str, max_tokens: int) -> tuple[str, float]:
        """The reply, and the log odds of Yes against No at its first token."""
        inputs = self.tokenizer.apply_chat_template(
            [{"role": "user", "content": prompt}], add_generation_prompt=True, return_tensors="pt"
        ).to(self.model.device)
        output = self.model.generate(
            **inputs,
            max_new_tokens=max_tokens,
            do_sample=False,
            output_logits=True,
            return_dict_in_generate=True,
        )
        length = inputs["input_ids"].shape[1]
        reply = output.sequences[0, length:]
        self.usage += Usage(1, length, 0, len(reply))
        yes, no = (self.tokenizer.encode(w, add_special_tokens=False)[0] for w in ("Yes", "No"))
        score = (output.logits[0][0, yes] - output.logits[0][0, no]).item()
        return self.tokenizer.decode(reply, skip_special_tokens=True).strip(), score


def answer(question: Question, passages: list[str], model: PlainModel, n: float) -> Answer:
    model.usage, scores = Usage(), []
    for passage in passages:
        draft, _ = model.ask(
            "Answer the question with the help of the document. Give the answer and no more.\n\n"
            f"Document: {passage}\n\nQuestion: {question.text}",
            64,
        )
        scores.append(model.ask(judge_prompt(question.text, passage, draft), 1)[1])
    line = statistics.mean(scores) - n * statistics.pstdev(scores)
    kept = sorted((p for p in zip(scores, passages, strict=True) if p[0] >= line), reverse=True)
    context = "\n\n".join(f"[{k}] {passage}" for k, (_, passage) in enumerate(kept, 1))
    text, _ = model.ask(
        "Answer the question from the documents. Follow each claim with the number of the "
        f"document that supports it, like [1].\n\n{context}\n\nQuestion: {question.text}",
        256,
    )
    model.ask(
        "List the parts of the question and the claims of the answer. Say which claims answer "
        "which part, which claims answer nothing, and whether each part is answered fully, "
        f"partially or not.\n\n{context}\n\nQuestion: {question.text}\n\nAnswer: {text}",
        256,
    )
    return Answer(
        id=question.id,
        question=question.text,
        status="answered",
        answer=text,
        usage=model.usage,
        input=question.fields,
    )


async def retrieve(questions: list[Question], settings: Settings) -> list[list[str]]:
    host = await ModelHost.start(settings.model_copy(update={"judge": False, "write": False}))
    await prepare_index(settings, host)
    retriever = HybridRetriever(settings, host)
    found = [await retriever.search(question.text, settings.top_k) for question in questions]
    return [[f"{hit.passage.title}: {hit.passage.text}" for hit in hits] for hits in found]


def run_baseline(path: str, settings: Settings) -> tuple[list[Answer], float, float]:
    """The answers, the seconds to load the model, and the seconds to answer, retrieval left out."""
    questions = list(read_questions(path))
    found = asyncio.run(retrieve(questions, settings))
    began = time.monotonic()
    model = PlainModel(agent_models(settings)["writer"])
    loaded = time.monotonic()
    answers = [answer(*each, model, settings.n) for each in zip(questions, found, strict=True)]
    return answers, loaded - began, time.monotonic() - loaded
