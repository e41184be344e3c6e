"""Authentication, secrets by reference, and TLS."""

import base64
import datetime
import ipaddress
import json
import ssl

import pytest
from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from pydantic import ValidationError

from ragenta.schemas.errors import FatalError, InputError
from ragenta.tasks.retrieval import check_source
from ragenta.workers.search.opening import open_backends
from tests.fakes import fake_settings
from tests.search.library import Library
from tests.search.opensearch import Proxy
from tests.search.pinecone import API_KEY, PineconeStandIn
from tests.search.server import Server

EXPIRED = (403, {"message": "The security token included in the request is expired"})


@pytest.mark.service
@pytest.mark.parametrize(
    ("options", "header"),
    [
        (
            {"username": "ann", "password": "env:SECRET"},
            "Basic " + base64.b64encode(b"ann:p:@ss").decode(),
        ),
        ({"api_key": "env:SECRET"}, "ApiKey p:@ss"),
    ],
)
def test_basic_and_api_key(tmp_path, opensearch, monkeypatch, options, header):
    opensearch.guard = lambda request: request.headers["authorization"] != header and (401, {})
    library = Library(tmp_path, opensearch=opensearch.options | options)
    monkeypatch.setenv("SECRET", "p:@ss\n")
    library.index()
    assert library.found("bees") == ["bees"]
    monkeypatch.setenv("SECRET", "wrong")
    with pytest.raises(FatalError, match="refused the credentials"):
        library.search("bees")


def signed_by(key, request, url):
    """Checks the signature as AWS would, for a key whose secret is its name reversed."""
    header = request.headers.get("authorization", "")
    if f"Credential={key}/" not in header or "/eu-north-1/es/aws4_request" not in header:
        return False
    names = header.split("SignedHeaders=")[1].split(",")[0].split(";")
    headers = {name: request.headers[name] for name in names}
    again = AWSRequest(request.method, url + request.target, headers, request.body)
    again.context["timestamp"] = request.headers["x-amz-date"]
    signer = SigV4Auth(Credentials(key, key[::-1]), "es", "eu-north-1")
    text = signer.string_to_sign(again, signer.canonical_request(again))
    return header.endswith(signer.signature(text, again))


@pytest.fixture
def aws_profile(tmp_path, monkeypatch, opensearch):
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")
    monkeypatch.setenv("AWS_PROFILE", "search")
    monkeypatch.setenv("AWS_REGION", "eu-north-1")
    monkeypatch.setenv("AWS_CONFIG_FILE", str(tmp_path / "aws"))
    opensearch.key = "FIRST"
    opensearch.guard = lambda request: (
        not signed_by(opensearch.key, request, opensearch.url) and EXPIRED
    )
    opensearch.options["auth"] = "sigv4"
    return tmp_path / "aws"


@pytest.mark.service
def test_sigv4_reads_replaced_credentials_and_names_expired_ones(
    on_opensearch, opensearch, aws_profile
):
    profile = "[profile search]\naws_access_key_id = {}\naws_secret_access_key = {}\n"
    aws_profile.write_text(profile.format("FIRST", "TSRIF"))
    on_opensearch.index()
    side = open_backends(on_opensearch.settings())["keyword"]
    healthy = side.search(["bees"], 3)

    opensearch.key = "SECOND"
    aws_profile.write_text(profile.format("SECOND", "DNOCES"))
    assert side.search(["bees"], 3) == healthy

    opensearch.key = "THIRD"
    with pytest.raises(FatalError, match="security token included in the request is expired"):
        side.search(["bees"], 3)


@pytest.mark.service
def test_sigv4_refreshes_credentials_before_they_expire(
    on_opensearch, opensearch, aws_profile, tmp_path
):
    def issue(key):
        soon = datetime.datetime.now(datetime.UTC) + datetime.timedelta(minutes=5)
        fields = {"AccessKeyId": key, "SecretAccessKey": key[::-1], "Expiration": soon.isoformat()}
        (tmp_path / "issued").write_text(json.dumps(fields | {"Version": 1}))
        opensearch.key = key

    aws_profile.write_text(f"[profile search]\ncredential_process = cat {tmp_path}/issued\n")
    issue("FIRST")
    on_opensearch.index()
    side = open_backends(on_opensearch.settings())["keyword"]
    healthy = side.search(["bees"], 3)
    issue("SECOND")
    opensearch.requests.clear()
    assert side.search(["bees"], 3) == healthy
    assert len(opensearch.requests) == 1


class Ssm(Server):
    def __init__(self, parameters):
        self.parameters = parameters
        super().__init__()

    def answer(self, request):
        asked = json.loads(request.body)
        if asked["Name"] not in self.parameters or not asked["WithDecryption"]:
            return 400, {"__type": "ParameterNotFound"}
        return 200, {"Parameter": {"Value": self.parameters[asked["Name"]]}}


def test_secrets_in_ssm_are_read_again_when_they_rotate(tmp_path, pinecone, monkeypatch):
    options = {"index": "test", "host": "ssm:/pinecone/host", "api_key": "ssm:/pinecone/key"}
    library = Library(tmp_path, pinecone=options)
    with Ssm({"/pinecone/host": pinecone.url, "/pinecone/key": API_KEY}) as ssm:
        monkeypatch.setenv("AWS_ENDPOINT_URL", ssm.url)
        library.index()
        side = open_backends(library.settings())["dense"]
        state = side.state()
        pinecone.api_key = ssm.parameters["/pinecone/key"] = "rotated"
        assert side.state() == state
        del ssm.parameters["/pinecone/key"]
        with pytest.raises(InputError, match=r"/pinecone/key.*ParameterNotFound"):
            check_source(library.settings())


@pytest.fixture
def certificate(tmp_path):
    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "test")])
    now, day = datetime.datetime.now(datetime.UTC), datetime.timedelta(days=1)
    address = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))])
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
    signed = builder.add_extension(address, critical=False).sign(key, hashes.SHA256())
    pem = serialization.Encoding.PEM
    private = key.private_bytes(
        pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    path = tmp_path / "certificate.pem"
    path.write_bytes(signed.public_bytes(pem) + private)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(path)
    return context, str(path)


@pytest.mark.parametrize(
    "service", ["pinecone", pytest.param("opensearch", marks=pytest.mark.service)]
)
def test_tls_is_verified(request, tmp_path, certificate, service):
    context, path = certificate
    options = request.getfixturevalue(service).options
    if service == "pinecone":
        server = PineconeStandIn(tls=context)
    else:
        server = Proxy(request.getfixturevalue("opensearch_server"), tls=context)
    with server:
        options["host"] = server.url.removeprefix("https://")
        with pytest.raises(FatalError, match="trusted"):
            Library(tmp_path, **{service: options}).index()
        assert not server.requests
        assert Library(tmp_path, **{service: options | {"ca_certs": path}}).index().written == 5


@pytest.mark.parametrize(
    ("index", "message"),
    [
        ({}, "name one or two"),
        ({"opensearch": {"index": "a", "host": "https://ann:pw@host"}}, "may not hold a user"),
        ({"opensearch": {"index": "a", "host": "host", "username": "ann"}}, "go together"),
        (
            {"pinecone": {"index": "a", "filter": {"team": "a"}}, "embedded": "x"},
            "without a `filter`",
        ),
    ],
)
def test_unsafe_settings_are_refused(index, message):
    with pytest.raises(ValidationError, match=message):
        fake_settings(indexes={"mine": index})
