"""Where passages come from."""

from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, ConfigDict, Field, SecretStr, model_validator

from ragenta.schemas.settings.base import OPERATIONAL, SettingsGroup

_REFERENCE = "May be `env:VARIABLE` or `ssm:/parameter`."


def _without_password(host: str) -> str:
    if "@" in host:
        raise ValueError("a host is recorded with the run, so it may not hold a user or password")
    return host


Host = Annotated[str, Field(min_length=1), AfterValidator(_without_password)]


class ServiceSettings(SettingsGroup):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    index: str = Field(min_length=1, description="The index's name in the service.")
    text_field: str = Field("text", description="The field that holds a passage's text.")
    doc_id_field: str = Field(
        "doc_id", description="The document's id. A record without it is its own document."
    )
    title_field: str = Field("title", description="The document's title, if any.")
    page_field: str = Field("page", description="The page number, if any.")
    filter: dict[str, Any] | None = Field(
        None, description="Search only the records that match, in the service's own syntax."
    )
    ca_certs: str | None = Field(None, description="A PEM file of authorities to trust for TLS.")
    queries_per_second: float = Field(
        80, gt=0, le=100_000, description="The limit for the whole run, over all its workers."
    )


class PineconeSettings(ServiceSettings):
    host: Host | None = Field(
        None, description=f"The index's own host. Default: looked up by name. {_REFERENCE}"
    )
    namespace: str = Field("", description="Default: the index's default namespace.")
    vector_field: str | None = Field(
        None, description="A document index's `dense_vector` field. Default: from its schema."
    )
    api_key: SecretStr = Field(SecretStr("env:PINECONE_API_KEY"), description=_REFERENCE)
    aws_region: str | None = Field(None, description="For `ssm:`. Default: AWS_REGION.")


class OpenSearchSettings(ServiceSettings):
    host: Host = Field(description=f"A URL, or a host name for HTTPS on port 443. {_REFERENCE}")
    search_fields: list[str] = Field(
        [], max_length=16, description="Fields to match, such as `title^2`. Default: `text_field`."
    )
    analyzer: str = Field("english", description="For an index that `ragenta index` creates.")
    auth: Literal["none", "basic", "api_key", "sigv4"] = Field(
        "none", description="Follows from `username` or `api_key`. `sigv4` uses your AWS profile."
    )
    username: str | None = Field(None, description=f"For basic authentication. {_REFERENCE}")
    password: SecretStr | None = Field(None, description=_REFERENCE)
    api_key: SecretStr | None = Field(None, description=f"Sent as `ApiKey …`. {_REFERENCE}")
    aws_region: str | None = Field(None, description="For `sigv4`, `ssm:`. Default: AWS_REGION.")
    aws_service: Literal["es", "aoss"] = Field("es", description="`aoss` is OpenSearch Serverless.")

    @model_validator(mode="before")
    @classmethod
    def _infer_auth(cls, values: Any) -> Any:
        if isinstance(values, dict) and (values.get("username") or values.get("api_key")):
            return {"auth": "basic" if values.get("username") else "api_key"} | values
        return values

    @model_validator(mode="after")
    def _has_credentials(self) -> Self:
        if (self.auth == "basic") != bool(self.username) or bool(self.username) != bool(
            self.password
        ):
            raise ValueError("`auth: basic`, `username` and `password` go together")
        if (self.auth == "api_key") != bool(self.api_key):
            raise ValueError("`auth: api_key` and `api_key` go together")
        return self


class PyseriniSettings(ServiceSettings):
    host: Host = Field(description=f"The API's URL, without `/v1`. {_REFERENCE}")
    api_key: SecretStr | None = Field(None, description=f"Sent as `Bearer …`. {_REFERENCE}")
    doc_id_field: Literal["docid"] = Field("docid", description="Always the API's own id.")
    filter: None = Field(None, description="The API has none.")
    queries_per_second: float = Field(
        10, gt=0, le=100_000, description="The limit for the whole run, over all its workers."
    )


class NamedIndex(SettingsGroup):
    pinecone: PineconeSettings | None = Field(None, description="The dense side.")
    opensearch: OpenSearchSettings | None = Field(None, description="The keyword side.")
    pyserini: PyseriniSettings | None = Field(None, description="A REST API, as the only side.")
    embedded: str | None = Field(
        None, description="A folder or `s3://` prefix, for the side that has no service."
    )

    @property
    def services(self) -> dict[str, ServiceSettings]:
        return {name: side for name, side in self if isinstance(side, ServiceSettings)}

    @model_validator(mode="after")
    def _has_sides(self) -> Self:
        services = [side for side in (self.pinecone, self.opensearch) if side]
        if len(services) + bool(self.embedded) not in ((0,) if self.pyserini else (1, 2)):
            raise ValueError(
                "name one or two of `pinecone`, `opensearch` and `embedded`, or `pyserini` alone"
            )
        if any(side.filter for side in services) and (
            self.embedded or any(side.filter is None for side in services)
        ):
            raise ValueError(
                "the side without a `filter` would return the records that the other leaves out. "
                "Give both services one (`{}` for none); the embedded index takes none"
            )
        return self


class SearchSettings(SettingsGroup):
    corpus: str | None = Field(None, description="Documents to search. Indexed on first use.")
    index: str | None = Field(
        None, description="A folder or `s3://` prefix made by `ragenta index`, or one of `indexes`."
    )
    indexes: dict[str, NamedIndex] = Field({}, description="Search services, by name.")
    run_file: str | None = Field(
        None, description="A TREC run that ranks each question's documents, in place of a search."
    )
    alpha: float = Field(0.65, ge=0, le=1, description="Weight of the dense side.")
    top_k: int = Field(20, ge=1, le=1000, description="Passages retrieved for a question.")
    embedder: str = Field(
        "intfloat/e5-small-v2",
        description="The dense side's model. If unset, other languages get a multilingual one.",
    )
    query_prefix: str | None = Field(None, description="Default: the embedder's own.")
    passage_prefix: str | None = Field(None, description="Default: the embedder's own.")
    chunk_tokens: int | None = Field(
        None, ge=32, le=8192, description="The longest chunk. Default: what the embedder reads."
    )
    corpus_name: Annotated[str | None, OPERATIONAL] = Field(
        None, description="What an index knows the corpus by. Default: its full path."
    )
    question_files: Annotated[list[str], OPERATIONAL] = Field(
        [], description="Files, folders or globs of questions, never indexed. A run adds its own."
    )
    index_cache: Annotated[str | None, OPERATIONAL] = Field(
        None,
        description="Folder or `s3://…` for the index of `corpus`. Default: your cache folder.",
    )
    check_embedder: Annotated[bool, OPERATIONAL] = Field(
        True, description="Refuse an embedder that does not reproduce the index's vectors."
    )
    search_concurrency: Annotated[int, OPERATIONAL] = Field(
        8, ge=1, le=256, description="Requests in flight to a search service, for each worker."
    )
    search_timeout: Annotated[float, OPERATIONAL] = Field(
        30, gt=0, le=3600, description="Seconds to wait for a search service's reply."
    )
    search_retries: Annotated[int, OPERATIONAL] = Field(
        6, ge=0, le=20, description="Retries of a request, after pauses that double up to 30 s."
    )
    search_backoff: Annotated[float, OPERATIONAL] = Field(
        0.5, gt=0, le=30, description="Seconds before the first retry."
    )

    def asking(self, *locations: str) -> Self:
        """These settings, with more `question_files` to keep out of the corpus."""
        files = [*dict.fromkeys([*self.question_files, *locations])]
        is_searched = self.corpus or self.index
        return self.model_copy(update={"question_files": files}) if is_searched else self
