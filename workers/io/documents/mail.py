"""Reads e-mail: its headers, its body, and the attachments that can be read."""

import email
import email.policy
import mimetypes
from collections.abc import Iterable, Mapping
from contextlib import suppress
from email.message import EmailMessage, MIMEPart

from oxmsg import Message

from ragenta.workers.io.documents import read_document
from ragenta.workers.io.documents.blocks import Block, Document, Heading, Text, UnreadableError
from ragenta.workers.io.documents.html import parse_html
from ragenta.workers.io.text import decode

_HEADERS = ("From", "To", "Cc", "Date")


def read_mail(data: bytes) -> Document:
    message = email.message_from_bytes(data, policy=email.policy.default)
    body = message.get_body(("html", "plain"))
    text = _text(body) if body else ""
    is_html = body is not None and body.get_content_subtype() == "html"
    headers = {name: str(message.get(name, "")) for name in (*_HEADERS, "Subject")}
    return _document(headers, text, is_html, _attachments(message, body))


def _text(part: MIMEPart) -> str:
    """Many programs name no character set, or a wrong one."""
    content: bytes = part.get_payload(decode=True)  # type: ignore[assignment]
    with suppress(LookupError, UnicodeDecodeError):
        return content.decode(part.get_content_charset("utf-8"))
    return decode(content)


def _attachments(part: EmailMessage, body: object) -> Iterable[tuple[str, bytes]]:
    # The parts of other kinds are the body in another form, its style sheets or its signature.
    is_mixed = part.get_content_subtype() == "mixed"
    for child in part.iter_parts():
        if child.get_content_type() == "message/rfc822":
            yield "Attached message.eml", child.get_content().as_bytes()
        elif child.is_multipart():
            yield from _attachments(child, body)  # type: ignore[arg-type]
        elif child.get_content_maintype() == "image" and not child.is_attachment():
            continue  # A picture within the body.
        elif child is body:
            continue
        elif name := child.get_filename():
            yield name, child.get_payload(decode=True)  # type: ignore[misc]
        elif is_mixed:
            # Such as the rest of a body that was cut in two around an attachment.
            name = f"Attached part{mimetypes.guess_extension(child.get_content_type()) or ''}"
            if name.endswith(".txt"):
                yield name, _text(child).encode()
            else:
                yield name, child.get_payload(decode=True)  # type: ignore[misc]


def read_outlook(data: bytes) -> Document:
    message = Message.load(data)
    headers = {
        "From": message.sender or "",
        "To": ", ".join(each.email_address or each.name for each in message.recipients),
        "Date": str(message.sent_date or ""),
        "Subject": message.subject or "",
    }
    files = [(each.file_name or "", each.file_bytes or b"") for each in message.attachments]
    markup = message.html_body
    return _document(headers, markup or message.body or "", bool(markup), files)


def _document(
    headers: Mapping[str, str],
    body: str,
    is_html: bool,
    attachments: Iterable[tuple[str, bytes]],
) -> Document:
    lines = [f"{name}: {headers[name]}" for name in _HEADERS if headers.get(name)]
    blocks: list[Block] = (
        parse_html(body).blocks if is_html else [Text(body.replace("\r\n", "\n").strip())]
    )
    blocks.insert(0, Text("\n".join(lines)))
    unread = []
    for name, content in attachments:
        try:
            attached = read_document(name, content)
        except UnreadableError as error:
            unread.append(f"{name}: {error}")
            continue
        unread += [f"{name}: {attached.omission}"] * bool(attached.omission)
        for block in attached.blocks:
            block.page = None
            if isinstance(block, Heading):
                block.level += 1
        blocks += [Heading(name, 1), *attached.blocks]
    omission = f"of its attachments, {'; '.join(unread)}" if unread else None
    return Document(blocks, headers["Subject"], omission)
