import json
import re
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlencode, urlsplit

import pytest
import toy
from deep_translator import LibreTranslator
from libretranslatepy import LibreTranslateAPI
from serving import multipart

from nmt import Glossary, Translator
from nmt.translation.project import bundled_model

LINES = ["Good morning.", "The train leaves at 5:30. Are you coming?", "", "Open <b>%d files</b> & save “them”."]
GERMAN = "Das ist ein sehr schönes Haus, und wir wohnen gern darin."
FRENCH = "Nous habitons dans une très belle maison depuis longtemps."
PAGE = (
    '<html lang="en"><p>I have <b>a dog</b> &amp; a <a href="/c?a=1&amp;b=2">cat</a>.</p><script>a < b</script></html>'
)
PAIR = {"source": "en", "target": "de"}


@pytest.fixture(scope="module")
def translator():
    return Translator.load(bundled_model(), threads=1, device="cpu")


def test_answers_equal_the_command_lines_whatever_shares_their_batch(server, cli):
    lines = [line for line in LINES if line] + [source for source, _ in toy.pairs(20)]
    printed = cli("translate", "--model", bundled_model(), "--device", "cpu", stdin="\n".join(lines)).stdout
    with ThreadPoolExecutor(len(lines)) as clients:
        answers = [one.json["translatedText"] for one in clients.map(server.translate, lines)]
    assert answers == printed.splitlines()


def test_lists_and_line_ends_keep_their_shape(server, translator):
    first, second, _, third = right = translator.translate(LINES)
    assert server.translate(LINES).json == {"translatedText": right}
    assert (
        server.translate("{}\r\n{}\n{}\r{}\n".format(*LINES)).json["translatedText"]
        == f"{first}\r\n{second}\n\r{third}\n"
    )


@pytest.mark.parametrize("padding", ["", "x" * 5000], ids=["short", "long"])
def test_every_way_to_send_a_request(server, translator, padding):
    fields = PAIR | {"q": LINES[3], "format": "text", "alternatives": "0", "api_key": "", "unknown": padding}
    replies = [
        server.ask("/translate", fields | {"format": None, "api_key": None}),
        server.ask(
            "/translate", b"\xef\xbb\xbf" + json.dumps(fields).encode(), {"Content-Type": "application/json; a=b"}
        ),
        server.ask("/translate", urlencode(fields), {"Content-Type": "application/x-www-form-urlencoded"}),
        server.ask("/translate", *multipart(**fields)),
        server.ask(f"/translate?{urlencode(fields)}", b""),
        server.ask("/translate", fields, {"Connection": "Upgrade, HTTP2-Settings", "Upgrade": "h2c"}),  # as Java asks
    ]
    assert [one.json for one in replies] == [{"translatedText": translator.translate(LINES[3:])[0]}] * 6


def test_a_list_in_a_form_loses_nothing(server, translator):
    form = urlencode(PAIR | {"q": LINES}, doseq=True)
    assert server.ask("/translate", form).json == {"translatedText": translator.translate(LINES)}


def test_a_form_that_would_lose_something_is_refused(server):
    assert "%26" in server.ask("/translate", b"source=en&target=de&q=Tom & Mary sleep.").json["error"]
    assert "glossary as JSON" in server.ask("/translate", b"source=en&target=de&q=Hi&glossary=dog,Hund").json["error"]
    (one, headers), (other, _) = multipart(("a.txt", b"Hi"), **PAIR), multipart(("b.txt", b"Bye"))
    both = one.removesuffix(b"--cut--\r\n") + other
    assert server.ask("/translate_file", both, headers).error == (400, "Invalid request: send one file at a time")


def test_existing_clients(server, translator):
    right, client = translator.translate(LINES[:2]), LibreTranslateAPI(server.url)
    assert client.translate(LINES[0], "en", "de") == client.translate(LINES[0], "auto", "de") == right[0]
    assert client.detect(GERMAN)[0]["language"] == "de"
    assert client.languages() == [
        {"code": "en", "name": "English", "targets": ["de", "en"]},
        {"code": "fr", "name": "French", "targets": ["fr", "pt-BR"]},
        {"code": "de", "name": "German", "targets": ["de"]},
        {"code": "pt-BR", "name": "Portuguese (Brazil)", "targets": ["pt-BR"]},
    ]
    assert LibreTranslator("en", "de", "unasked", custom_url=server.url).translate_batch(LINES[:2]) == right


def test_alternatives_flags_and_alignments(server, translator):
    lines = [LINES[1], GERMAN]
    ranked = translator.n_best(lines, 3)
    answer = server.translate(lines, alternatives=2, flags=True, alignments=True).json
    assert answer == {
        "translatedText": [choices[0].text for choices in ranked],
        "alternatives": [[one.text for one in choices[1:]] for choices in ranked],
        "flags": [[[]], [["target-language"]]],
        "alignments": [[[list(link) for link in choices[0].alignment]] for choices in ranked],
    }
    assert len(answer["alternatives"][0]) == 2 and answer["alignments"][0][0]
    whole = server.translate("\n".join(lines), alternatives=2).json
    assert whole["alternatives"] == [f"{other}\n{GERMAN}" for other in answer["alternatives"][0]]


def test_a_glossary_holds_for_its_own_request_only(server, translator):
    line, terms = "The dog is in the garden.", {"dog": "Wauwau", "garden": None}
    (right,) = translator.translate([line], glossary=Glossary(terms))
    assert "Wauwau" in right
    assert server.translate(line, glossary=terms).json == {"translatedText": right}
    form = urlencode(PAIR | {"q": line, "glossary": json.dumps(terms)})
    assert server.ask("/translate", form).json == {"translatedText": right}
    assert "Wauwau" in server.translate(f"<p>{line}</p>", format="html", glossary=terms).json["translatedText"]
    assert server.translate(line).json == {"translatedText": translator.translate([line])[0]}


def test_html_and_files_equal_the_translated_file(server, translator, tmp_path):
    (tmp_path / "page.html").write_text(PAGE)
    translator.translate_file(tmp_path / "page.html", tmp_path / "out.html")
    right = (tmp_path / "out.html").read_bytes()
    assert right != PAGE.encode()
    answer = server.translate([PAGE, "<br>"], format="html", source="auto", alternatives=1).json
    assert (answer["translatedText"], answer["alternatives"]) == ([right.decode(), "<br>"], [[], []])

    for source in ("en", "auto"):
        url = urlsplit(server.upload("../some/größe.html", PAGE.encode(), source=source).json["translatedFileUrl"])
        assert url.netloc == f"127.0.0.1:{server.port}"
        download = server.ask(url.path)
        assert download.body == right
        assert download.headers["Content-Disposition"] == "attachment; filename*=UTF-8''gr%C3%B6%C3%9Fe.de.html"
        assert download.headers["Content-Type"] == "application/octet-stream"


def test_the_download_is_where_a_balancer_says_that_we_are(server):
    body, headers = multipart(("a.txt", b"Hello."), **PAIR)
    headers |= {"Host": "localhost", "X-Forwarded-Proto": "https", "X-Forwarded-Prefix": "/mt/"}
    url = server.ask("/translate_file", body, headers).json["translatedFileUrl"]
    assert url.startswith("https://localhost/mt/download_file/")


def test_a_long_file_keeps_its_order(server, translator):
    lines = [source for source, _ in toy.pairs(120)] + [GERMAN]
    answer = server.upload("toy.txt", "\n".join(lines).encode()).json
    right = translator.flagged(lines)
    assert server.ask(urlsplit(answer["translatedFileUrl"]).path).body.decode().split("\n") == [
        text for text, _ in right
    ]
    assert answer["flagged"] == sum(bool(flags) for _, flags in right) > 0


@pytest.mark.parametrize(
    ("q", "target", "language"),
    [(LINES[1], "de", "en"), (FRENCH, "pt", "fr"), (GERMAN, "de", "de"), ("123", "de", "en"), ("123", "pb", "fr")],
)
def test_the_source_is_detected(server, q, target, language):
    assert server.translate(q, source="auto", target=target).json["detectedLanguage"]["language"] == language


def test_codes_as_clients_write_them(server):
    assert server.translate(LINES[0], source="en-US", target="DE").json == server.translate(LINES[0]).json
    assert server.translate(LINES[3], target="en").json == {"translatedText": LINES[3]}


def test_sentences(server):
    answer = server.ask("/sentences", {"q": "Mr. Li is here. Go!\n\nNo.", "source": "en"}).json
    assert answer == {"sentences": [["Mr. Li is here.", "Go!"], [], ["No."]]}


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"q": ""}, "Invalid request: missing q parameter"),
        ({"q": []}, "Invalid request: missing q parameter"),
        ({"q": ["a", 1]}, "Invalid request: Expected `str`, got `int` - at `$.q[1]`"),
        ({"q": "\ud800"}, "Invalid JSON format"),
        ({"target": "xx"}, "xx is not supported"),
        ({"source": "../other"}, "../other is not supported"),
        ({"source": "fr", "target": "pt-PT"}, "pt-PT is not supported"),
        ({"target": "fr"}, "French (fr) is not available as a target language from English (en)"),
        ({"q": "Мы давно живём в очень красивом доме на берегу.", "source": "auto"}, "ru is not supported"),
        ({"format": "pdf"}, "pdf format is not supported"),
        ({"alternatives": 11}, "Invalid request: Expected `int` <= 10 - at `$.alternatives`"),
        ({"format": "html", "alignments": True}, "Invalid request: alignments are for the format text"),
    ],
)
def test_wrong_fields(server, fields, message):
    assert server.translate(**{"q": "Hello"} | fields).error == (400, message)


def test_damaged_requests(server):
    as_json, (form, as_form) = {"Content-Type": "application/json"}, multipart(q="Hello", **PAIR)
    assert server.ask("/translate", {"q": "Hello"}).error == (400, "Invalid request: missing source parameter")
    for body in (b"", b'{"q": "Hel', b'{"a":' + b"[" * 100_000):
        assert server.ask("/translate", body, as_json).error == (400, "Invalid JSON format")
    assert server.ask("/translate", b"q=Gr%FCn&source=en&target=de").error == (400, "Invalid request: it is not UTF-8")
    assert "Content-Type: application/json" in server.ask("/translate", json.dumps(PAIR)).json["error"]
    for body, headers in ((form[:-12], as_form), (form, {"Content-Type": "multipart/form-data"})):
        assert "the form is damaged" in server.ask("/translate", body, headers).json["error"]
    assert server.ask("/translate_file", form, as_form).error == (400, "Invalid request: missing file parameter")
    assert "this is a PDF" in server.upload("a.txt", b"%PDF-1.7").json["error"]
    assert server.ask("/download_file/config.json").status == server.ask("/nothing").status == 404
    assert server.ask("/translate").error == (405, "Method Not Allowed")


def test_the_description_covers_the_routes_and_refers_only_to_itself(server):
    described = server.ask("/openapi.json")
    assert described.json == server.ask("/spec").json
    assert set(re.findall(r"#/components/schemas/(\w+)", described.body.decode())) == set(
        described.json["components"]["schemas"]
    )
    page = server.ask("/docs").body.decode()
    for path, methods in described.json["paths"].items():
        assert path in page
        if "{" not in path:
            assert server.ask(path, {} if "post" in methods else None).status == (400 if "post" in methods else 200)


def test_requests_are_counted(server):
    name = 'nmt_request_seconds_count{path="/detect",status="200"}'
    before = server.metric(name)
    assert server.ask("/detect", {"q": "Good morning\x00\uffff"}).json[0]["language"] == "en"
    assert server.metric(name) == before + 1
