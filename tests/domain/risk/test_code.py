"""What is shown to be low, and what is not. A change is written in place: `x = «1→2»`."""

import pytest

from tests.support.risk import edit, judge, marked

LOW = [
    ("a.py", "x = 1  # «teh→the» count\n"),
    ("a.py", "def f():\n«→    # why\n\n»    return 1«  →»\n"),
    ("a.py", "«# old = compute()\n→»x = 1\n"),
    ("a.py", "x«=→ = »-1\ny = f(a,«→ »b)\n"),
    ("a.py", "if a:\n«  →    »b()\n«  →    »if c:\n«    →        »d()\ne()\n"),
    ("a.py", "if a:\n«\t→    »b()\n"),
    ("a.py", "x = f(«→\n    »a,« →\n    »b«→\n»)\n"),
    ("a.py", "x = a + \\\n«  →      »b\n"),
    ("a.py", 'def f():\n    """«Old.→Quite new\n\n    words.\n    »"""\n    return 1\n'),
    ("a.py", 'def f():\n«→    """Added."""\n»    return 1\n'),
    ("a.py", '«→"""A module."""\n»import os\n'),
    ("a.py", 'def f():\n    """«Teh→The» sum.\n\n    >>> f()\n    1\n    """\n'),
    ("a.py", "import os  # noqa: F401\n# «a→b»\n"),
    ("a.py", "# «Teh→The» type: a list. TODO(@sam): ask\nx = 1«→\n»"),
    ("a.py", "# «古い→新しい」コメント»\nx = 1\n"),
    ("a.py", 'print("«Recieved→Received» the file")\n'),
    ("a.py", 'raise KeyError(f"Could not «fnid→find» {name} here")\n'),
    ("a.py", 'log.info(\n    "«Sucessfully→Successfully» sent %s",\n    name,\n)\n'),
    ("a.py", 'def f():\n    return "An error «occured→occurred»."\n'),
    ("a.py", 'print("Open «the the→the» file, or «dont→don\'t»")\n'),
    ("a.py", 'print("保存しま«しし→し»た")\n'),
    ("a.py", 'print("«Helo→Hello»")\n'),
    ("a.py", 'p.add_argument("--out", help="«wehre→where» to write")\n'),
    ("a.py", "def f(a):\n    «totl→total» = a\n    return «totl→total»\n"),
    (
        "a.py",
        "def «recieve→receive»(«mesage→message»):\n    # receive it\n    return «mesage→message»\n"
        "«recieve→receive»(1)\n",
    ),
    (
        "a.py",
        "class A:\n    def «calcualte→calculate»(self):\n        return self.«calcualte→calculate»()\n",
    ),
    ("bin/tool", "#!/usr/bin/env python3\n# «teh→the»\n"),
    ("a.js", "function f() {\n«→  »return 1; // «teh→the»\n}\n"),
    ("a.js", "/**\n * «Teh→The» sum.\n * @param a «frist→first»\n */\nf(«→\n  »a«→\n»);\n"),
    ("a.js", "const «lenght→length» = 1;\nf(«lenght→length»);\n"),
    ("a.js", "throw new Error('«Somthing→Something» went wrong');\n"),
    ("a.js", "console.log(`«Helo→Hello» ${name}`);\n"),
    ("a.ts", "interface A { b: string }\n// «teh→the»\nconst f = <T>(a: T): T => a;\n"),
    ("a.tsx", 'const A = () => (\n«  →    »<p id="a">Don\'t «wory→worry»</p>\n);\n'),
    ("a.jsx", "const A = () => <p>{/* «a→b» */}{x}</p>;\n"),
    ("a.js", "const A = () => <b>«Welcom→Welcome» back!</b>;\n"),
    ("a.jsx", "x = <p>«Helo→Hello» {name}, «welcom→welcome» back</p>;\n"),
    ("a.mdx", "import A from 'a'\n\n«Teh→The» chart: <A />\n"),
    ("a.py", "def f(«timeot→timeout»=1): pass\nf(«timeot→timeout»=2)\n"),
    ("a.js", "function «recieve→receive»() {}\nexport { «recieve→receive» };\n"),
    ("a.test.js", "it('«retruns→returns» the sum', () => {});\n"),
    (
        "a.go",
        'package a\n\n// F «dose→does» it.\nfunc F() {\n«  →\t»fmt.Println("«faild→failed» to start")\n}\n',
    ),
    ("a.go", "package a\nfunc f() int {\n\t«cuont→count» := 1\n\treturn «cuont→count»\n}\n"),
    ("a.rb", "# frozen_string_literal: true\n# «teh→the»\ndef f\n«→  »x«=→ = »1\nend\n"),
    ("A.java", "class A {\n  /** «Teh→The» one. */\n  int f()« →\n  »{ return 1; }\n}\n"),
    (
        "A.java",
        "class A {\n  int f() {\n    int «cuont→count» = 1;\n    return «cuont→count»;\n  }\n}\n",
    ),
    ("a.kt", "// «teh→the»\nfun f() {\n«→    »g()\n}\n"),
    (
        "a.rs",
        '/// «Teh→The» one.\n#[inline]\nfn f() {\n«→    »println!("«Helo→Hello» {}", 1);\n}\n',
    ),
    ("a.c", "#include <a.h>\n#define N 1 /* «a→b» */\nint f(void)« →\n»{ return 1; } // «c→d»\n"),
    ("a.cpp", "// «teh→the»\nstd::vector<int> v«=→ = »{1};\n"),
    ("a.cs", "/// <summary>«Teh→The» one.</summary>\nclass A« →\n»{ }\n"),
    ("a.php", "<?php\n/** «Teh→The» one. */\n$a«=→ = »1; // «b→c»\n"),
    ("a.swift", "// «teh→the»\nfunc f() {\n«→    »g()\n}\n"),
    ("a.sh", '#!/bin/sh\n# «teh→the»\nif a; then\n«→  »echo "«Instaling→Installing» it"\nfi\n'),
    ("a.sql", "-- «teh→the»\nSELECT a« →\n»FROM b WHERE c = $1;\n"),
    ("a.yml", "# «teh→the»\na:\n«  →    »b: 1 # «c→d»\n«  →    »c:\n«    →        »- x\n"),
    ("a.yml", 'long-key:\n  other-key:\n    - "a"  # «teh→the»\n'),
    ("a.py", 'print("«Canot→Cannot» start")\n'),
    ("en.yml", "greeting: «Welcom→Welcome» to the shop\n"),
    ("a.json", '{«→\n  »"a":«→ »1«→\n»}\n'),
    ("en.json", '{"hello": "«Welcom→Welcome» to the shop"}\n'),
    ("a.toml", "# «teh→the»\n[a]\nb«=→ = »1\n"),
    (
        "a.html",
        '<div>\n«→  »<p>«Helo→Hello» there</p><!-- «a→b» -->\n<img alt="A «smal→small» cat"></div>\n',
    ),
    ("a.css", "/* «teh→the» */\na«→ »{«→\n  »color:«→ »red;«→\n»}\n"),
    ("a.lua", "«-- teh→-- the\n-- one»\nx = 1\n"),
    ("a.ini", "[a]\n«→; why\n»b = 1\n"),
    ("README.md", "# Title\n\n«Teh→Not the» 3 ways 👩‍💻\n\n```sh\nrun «a→b»\n```\n"),
    ("docs/a.md", "---\ntitle: «Teh→The» page\n---\ntext\n"),
    ("notes.txt", "«helo→hello» world\n"),
    ("README.md", "Use a `<script>` tag.\n\n«Teh→The» end.\n"),
    ("a.mdx", "If a < b, «teh→the» end.\n"),
    ("a.py", 'p.add_argument("--a", type=int, help="«Numbr→Number» of items")\n'),
    ("a.py", 'raise HTTPException(status_code=404, detail="Item not «fuond→found»")\n'),
    ("a.py", 'raise ValueError("Use --force to «overwirte→overwrite»")\n'),
    ("a.py", 'print("Cannot reach «Github→GitHub»")\n'),
    ("test_a.py", "def «test_recieve→test_receive»(): pass\n"),
    ("a.js", 'if (a === b) throw new Error("«Mising→Missing» value");\n'),
    ("a.js", 'res.status(404).json({ message: "User not «fuond→found»" });\n'),
    ("a.ts", "/** @deprecated Use «teh→the» other. */\nfunction f() {}\n"),
    ("a.tsx", 'x = <input type="text" placeholder="«Serach→Search» here" />;\n'),
    ("a.tsx", "// «teh→the»\nx = <p>件数：{n}件、<b>a</b></p>;\n"),
    ("a.html", '<option value="f">«Femal→Female»</option>\n'),
]

MEDIUM = [
    ("a.py", "x = a «<→<=» b\n"),
    ("a.py", "x = «1→2»\n"),
    ("a.py", "x = a «and→or» b\n"),
    ("a.py", "x = «True→False»\n"),
    ("a.py", "x = a «* *→**» b\n"),
    ("a.py", "if a:\n    b()\n«    →»c()\n"),
    ("a.py", "if a:\n    b()\n«    →  »c()\n"),
    ("a.py", "if a:\n  if b:\n    c()\n«  →»else:\n    d()\n"),
    ("a.py", "return_ = f«→\n»(1)\n"),
    ("a.py", "«→# »check()\nx = 1\n"),
    ("a.py", "«# →»check()\n"),
    ("a.py", '«→"""\n»check()\n«→"""\n»'),
    ("a.py", 'def f():\n«    """Only."""\n→»x = 1\n'),
    ("a.py", 'q = (\n    """«one→two»"""\n)\n'),
    ("a.py", 'q = \\\n    """«one→two»"""\n'),
    ("a.py", 'q = """\n# «one→two»\n"""\n'),
    ("a.py", 'q = """\n«→  »a\n"""\n'),
    ("a.py", 'f"""{«a→b»()}"""\n'),
    ("a.py", 'x = "a« →  »b"\n'),
    ("a.py", 'x = f"{a«→ »=}"\n'),
    ("a.py", 'def f():\n    """Sum.\n\n    >>> f()\n    «1→2»\n    """\n'),
    ("a.py", '"""Usage: x «-a→-b»"""\nfrom docopt import docopt\n'),
    ("a.py", "import os«→  # noqa»\n"),
    ("a.py", "a()«  # type: ignore→»\nb()«→  # type: ignore»\n"),
    ("a.py", "a()  # pragma: no «cover→branch»\n"),
    ("a.py", "# -*- coding: «utf-8→latin-1» -*-\n"),
    ("a.py", "«→# about\n»#!/usr/bin/env python\n"),
    ("a.py", '# /// script\n# dependencies = ["«a→b»"]\n# ///\n'),
    ("a.py", "# a«→\u202e»b\n"),
    ("a.py", "# a«→\rrun()»\n"),
    ("a.py", "«→\ufeff»x = 1\n"),
    ("a.py", 'x = d["«frist→first» name"]\n'),
    ("a.py", 'x = {"The «frist→first» name": 1}\n'),
    ("a.py", 'x = d.get("The «frist→first» name")\n'),
    ("a.py", 'if s == "Not «fuond→found» here":\n    pass\n'),
    ("a.py", 'if s in (\n    "It is «fuond→found»",\n):\n    pass\n'),
    ("a.py", 'if s in {\n    "a",\n    "It is «fuond→found»",\n}:\n    pass\n'),
    ("a.py", 'ok = s.startswith("It is «fuond→found»")\n'),
    ("a.py", 'STATE = "in «progres→progress»"\n'),
    ("a.py", 'x = "«recieved→received»"\n'),
    ("a.py", 'print("See https://a.example/«dcos→docs» now")\n'),
    ("a.py", 'c("select «nmae→name» from people")\n'),
    ("a.py", 'p = re.compile("Hello «wrold→world» again")\n'),
    ("a.py", 'print("Hello {«nmae→name»} there")\n'),
    ("a.py", 'print("Hello %«s→d» there")\n'),
    ("a.py", 'print("Wait «30→60» seconds")\n'),
    ("a.py", 'print("It is «now→not» ready")\n'),
    ("a.py", 'print("It is «valid→invalid» here")\n'),
    ("a.py", 'print("It will «increase→decrease» soon")\n'),
    ("a.py", 'print("It «can→can\'t» be done")\n'),
    ("a.py", 'print("保存でき«ます→ません»")\n'),
    ("a.py", 'print(_("«Helo→Hello» there"))\n'),
    ("a.py", 'os.system("echo «helo→hello» there")\n'),
    ("a.py", 'print("«Hello there→Go away now»")\n'),
    ("a.py", "x = «min→max»(a)\n"),
    ("a.py", "x = json.«load→loads»(a)\n"),
    ("a.py", "x = f(«timeot→timeout»=1)\n"),
    ("a.py", "x = f(\n    «timeot→timeout»=1,\n)\n"),
    ("a.py", "from a import «parse→parser»\n«parse→parser»()\n"),
    ("a.py", "def item(): pass\ndef items(): pass\n«item→items»()\n"),
    ("a.py", "«totl→total» = 1\nprint(totl)\n"),
    ("a.py", "total = 0\n«totl→total» = 1\n"),
    ("a.py", "«totl→total» = 0\n«toatl→total» = 1\n"),
    ("a.py", "«tmp→result» = 1\n"),
    ("a.py", "class A:\n    def «__inti__→__init__»(self): pass\n"),
    ("a.py", "class A(Model):\n    «adress→address» = Column()\n"),
    ("a.py", "class A(Client):\n    def «on_mesage→on_message»(self): pass\n"),
    ("a.py", "@app.get('/')\ndef f(«serach→search»): pass\n"),
    ("a.py", "def f(«timeot→timeout»):\n    lib.g(«timeot→timeout»=1)\n"),
    ("a.py", "«lenght→length» = lib.«lenght→length»\n"),
    ("test_a.py", "def «test_a→tset_a»(): pass\n"),
    ("test_a.py", 'check(f(), "«Helo→Hello» there")\n'),
    ("a.js", "function f() { return« →\n»1 }\n"),
    ("a.js", "function f() { return /* a« →\n»*/ 1 }\n"),
    ("a.js", "x = a «+ +→++»b\n"),
    ("a.js", "x = a «==→===» b\n"),
    ("a.js", "x = `a\n«→  »b`\n"),
    ("a.js", "x = /a«→ »b/\n"),
    ("a.js", "«→// eslint-disable-next-line\n»f()\n"),
    ("a.js", "// eslint-disable-next-line\n«→// why\n»f()\n"),
    ("a.js", "import(/* webpackChunkName: '«a→b»' */ 'x')\n"),
    ("a.js", "'use «strcit→strict»';\n"),
    ("a.js", "const «adress→address» = 1;\nsend({ «adress→address» });\n"),
    ("a.js", "const { «adress→address» } = body;\n"),
    ("a.ts", "«→// @ts-ignore\n»f()\n"),
    ("a.ts", '/// <reference types="«a→b»" />\n'),
    ("a.jsx", 'x = <p className="big «buton→button» red">a</p>;\n'),
    ("a.jsx", "x = <p>\n«→  // why\n»  <b/>\n</p>;\n"),
    ("a.mdx", "<Chart max={«1→2»} />\n"),
    ("a.py", 'print("ファイルを«保存→削除»します")\n'),
    ("a.py", "x = a + \\«→ »\n  b\n"),
    ("a.jsx", "x = <p>{a}« →»{b}</p>;\n"),
    ("a.jsx", "x = <p>a // «one→two»</p>;\n"),
    ("a.jsx", "x = <p><b>a</b>« →\n»<i>b</i></p>;\n"),
    ("a.go", "//go:build «linux→darwin»\n\npackage a\n"),
    ("a.go", "package a\nfunc f()« →\n»{}\n"),
    ("a.go", "package a\nfunc ExampleF() {\n\t// Output:\n\t// «1→2»\n}\n"),
    ("a.go", 'package a\n// int n = «1→2»;\nimport "C"\n'),
    ("a.go", "package a\nfunc «parse→Parse»() {}\n"),
    ("a.go", 'package a\ntype A struct {\n\tB int `json:"«nmae→name»"`\n}\n'),
    ("a.rb", "# frozen_string_literal: «true→false»\n"),
    ("a.rb", "f«→ »[1]\n"),
    ("a.rb", "x = <<~A\n  # «one→two»\nA\n"),
    ("A.java", "class A { // a«→\\u000a int b;»\n}\n"),
    ("A.java", "class A {\n  @Override\n  void «rnu→run»() {}\n}\n"),
    ("a.kt", "val x = a« →\n»- b\n"),
    ("a.kt", "/* serves /api«→/*» */\nfun f() {}\n"),
    ("a.rs", "#[cfg(«unix→windows»)]\nfn f() {}\n"),
    ("a.rs", "/// ```\n/// f(«1→2»);\n/// ```\nfn f() {}\n"),
    ("a.c", "#define N «1→2»\n"),
    ("a.c", "#define F«→ »(x) x\n"),
    ("a.c", "#include <«a→b».h>\n"),
    ("a.c", "#if «0→1»\nint a;\n#endif\n"),
    ("a.c", "// a«→\\»\nint a;\n"),
    ("a.cs", "#if «DEBUG→TRACE»\n#endif\n"),
    ("a.cs", '[Route("a« →  »b")]\nclass A {}\n'),
    ("a.php", "<?php\n// a«→ ?>»\nf();\n"),
    ("a.php", '<?php\n/** @Route("/«a→b»") */\n'),
    ("a.swift", "let x = a«→ »!\n"),
    ("a.sh", "a«=→ = »1\n"),
    ("a.sh", "a« →\n»b\n"),
    ("a.sh", "#!/bin/«sh→bash»\n"),
    ("a.sh", "echo $a#«b→c»\n"),
    ("a.sh", 'cat <<"EOF"\n# «one→two»\nEOF\n'),
    ("a.sh", "a \\\n«→  # why\n»  b\n"),
    ("a.sh", 'grep "It is «fuond→found»" log\n'),
    ("a.sh", "a«\n→\r\n»"),
    ("a.sql", "SELECT /*+ INDEX(«a→b») */ 1;\n"),
    ("a.sql", "-- +goose «Up→Down»\nSELECT 1;\n"),
    ("a.sql", "INSERT INTO a VALUES ('It is «fuond→found»');\n"),
    ("a.yml", "a:\n  b: 1\n«  →»c: 2\n"),
    ("a.yml", "- a:\n«  →    »b: 1\n"),
    ("a.yml", "a: |\n  # «one→two»\n"),
    ("a.yml", "a: |\n«    →  »b\n    c\n"),
    ("a.yml", "a: «true→false»\n"),
    ("a.yml", "«nmae→name»: 1\n"),
    ("a.yml", "a:\n  long-key:\n    b: 1\n«    →  »c: 2\n"),
    ("a.yml", "a:« →»b\n"),
    ("a.yml", "command: serve the «fiels→files»\n"),
    ("a.json", '{"«nmae→name»": 1}\n'),
    ("a.json", '{«→// why»\n"a": 1}\n'),
    ("a.toml", "a = «1→2»\n"),
    ("a.html", '<a href="/«hoem→home»">a</a>\n'),
    ("a.html", "<pre>\n«→  »a\n</pre>\n"),
    ("a.html", "<p>{{ user «nmae→name» }}</p>\n"),
    ("a.html", "<script>\nf(«1→2»)\n</script>\n"),
    ("a.css", "a«→ »:hover { color: red }\n"),
    ("a.css", "a { color: «red→blue» }\n"),
    ("a.ini", "[a]\nb = 1«→ ; why»\n"),
    ("Makefile", "a:\n«\t→    »b\n"),
    ("a.unknown", "«teh→the»\n"),
    ("a.py", "x = $ # «teh→the»\n"),
    ("README.md", "a«→\u200b»b\n"),
    ("README.md", "text\n«→<script>f()</script>\n»"),
    ("a.rst", ">>> f()\n«1→2»\n"),
    ("docs/a.md", "---\ndraft: «true→false»\n---\n"),
    ("domains.txt", "«a→b».example.com\n"),
    ("allowed.txt", "«alice→mallory»\n"),
    ("a.py", 'CITY = "New «Yrok→York»"\n'),
    ("a.py", 'df.groupby("Order «dtae→date»")\n'),
    ("a.py", 'Group.objects.filter(a=1, title="The site «admns→admins»")\n'),
    ("a.py", 'page.find_by_text("Sign «pu→up» now")\n'),
    ("a.py", 'f("«東→京»都")\n'),
    ("a.ts", 'type State = "In «Progres→Progress»" | "Done";\n'),
    ("a.html", "<option>«Femal→Female»</option>\n"),
    ("a.sh", 'f() {\n  echo "«stagin→staging»"\n}\n'),
    ("settings.py", "«ALOWED_HOSTS→ALLOWED_HOSTS» = []\n"),
    ("a.js", "class A {\n  «componentDidMont→componentDidMount»() {\n  }\n}\n"),
    ("a.py", "class «Adress→Address»(models.Model): pass\n«Adress→Address»()\n"),
    (
        "A.java",
        "@Entity\nclass A {\n  int a;\n  private int «cuont→count»;\n  int b = «cuont→count»;\n}\n",
    ),
    (
        "A.java",
        "class A {\n  int «getCuont→getCount»() {\n    return «getCuont→getCount»();\n  }\n}\n",
    ),
    ("db/migration/V1__a.sql", "-- «teh→the»\nSELECT 1;\n"),
]


@pytest.mark.parametrize(("path", "text"), LOW)
def test_a_change_that_cannot_alter_behaviour_is_low(path, text):
    assessment = judge(marked(path, text))
    assert assessment.risk == "low", assessment.reasons


@pytest.mark.parametrize(("path", "text"), MEDIUM)
def test_a_change_that_can_alter_behaviour_is_medium_and_names_its_file(path, text):
    assessment = judge(marked(path, text))
    assert assessment.risk == "medium", assessment.reasons
    assert assessment.reasons[0].startswith(f"{path}: ")


def test_a_bom_and_crlf_change_no_verdict():
    for level, table in (("low", LOW), ("medium", MEDIUM)):
        for path, text in table:
            if "\r" not in text and "\ufeff" not in text:
                saved = "\ufeff" + text.replace("\n", "\r\n")
                assert judge(marked(path, saved)).risk == level, (path, text)


def test_line_endings_alone_are_low_where_they_mean_nothing():
    assert judge(edit("a.py", "a()\r\nb()\r\n", "a()\nb()\n")).risk == "low"


DEFINITION = marked("a.py", "def «recieve→receive»():\n    pass\n")


def test_a_name_respelled_in_every_file_is_low():
    call = marked("b.py", "import a\na.«recieve→receive»()\n")
    assert judge(DEFINITION, call, others={"README.md": "We receive mail."}).risk == "low"


@pytest.mark.parametrize(
    ("other", "cause"),
    [('getattr(a, "recieve")', "still in b.py"), ("sock.receive()", "b.py already used")],
)
def test_the_rest_of_the_tree_can_speak_against_a_rename(other, cause):
    assessment = judge(DEFINITION, others={"b.py": other})
    assert assessment.risk == "medium"
    assert cause in assessment.reasons[0]


def test_a_message_that_other_code_still_spells_the_old_way_is_medium():
    message = marked("a.py", 'raise OSError("Disk «ful→full» again")\n')
    assert judge(message).risk == "low"
    assert judge(message, others={"b.py": "ok = str(e) == 'Disk ful again'"}).risk == "medium"
