import pytest
from githubkit.exception import GraphQLFailed

COMMENT = """id fullDatabaseId body url createdAt lastEditedAt viewerDidAuthor isMinimized
    authorAssociation author {login __typename}"""
RESOLVE = "mutation($id: ID!) {resolveReviewThread(input: {threadId: $id}) {thread {isResolved}}}"


def read(kit, fields):
    query = f'{{repository(owner: "acme", name: "shop") {{pullRequest(number: 1) {{{fields}}}}}}}'
    return kit.graphql(query)["repository"]["pullRequest"]


def threads(kit, fields):
    return read(kit, f"reviewThreads(first: 100) {{nodes {{{fields}}}}}")["reviewThreads"]["nodes"]


def failure(call, *arguments):
    with pytest.raises(GraphQLFailed) as caught:
        call(*arguments)
    [error] = caught.value.response.errors
    return error.type or error.message


def test_authors_are_named_as_graphql_names_them(github, pull, kit):
    github.add_user("lint", bot=True)
    thread = pull.comment_on_line("mika", "cart.py", 5, "Why?")
    for login in ("lint", "gone", "owner"):
        thread.reply(login, "Me too.")
    github.delete_user("gone")
    thread.comments[0].edit("Why five?")
    [node] = threads(kit, f"comments(first: 9) {{nodes {{{COMMENT} diffHunk}}}}")
    comments = node["comments"]["nodes"]
    assert [comment["author"] for comment in comments[:3]] == [
        {"login": "mika", "__typename": "User"},
        {"login": "lint", "__typename": "Bot"},
        None,
    ]
    assert [comment["viewerDidAuthor"] for comment in comments] == [False, False, False, True]
    assert [bool(comment["lastEditedAt"]) for comment in comments] == [True, False, False, False]
    rest = kit.rest.pulls.list_review_comments("acme", "shop", 1).parsed_data
    assert [comment.user.login for comment in rest] == ["mika", "lint[bot]", "ghost", "owner"]
    assert [(c["id"], c["fullDatabaseId"]) for c in comments] == [
        (c.node_id, str(c.id)) for c in rest
    ]


def test_a_thread_follows_its_line_until_the_line_changes(pull, kit, numbered):
    pull.comment_on_line("mika", "cart.py", 5, "Why?")
    pull.comment_on_line("mika", "cart.py", 30, "Why?")
    pull.comment_on_line("mika", "cart.py", None, "Whole file")
    pull.push("owner", {"cart.py": numbered({5: "five\nand\nmore".upper(), 30: "thirty"})})
    assert threads(kit, "isOutdated line originalLine") == [
        {"isOutdated": True, "line": None, "originalLine": 5},
        {"isOutdated": False, "line": 32, "originalLine": 30},
        {"isOutdated": False, "line": None, "originalLine": None},
    ]


def test_a_long_thread_is_paged_through_its_node(pull, kit):
    thread = pull.comment_on_line("mika", "cart.py", 5, "0")
    for n in range(1, 120):
        thread.reply("mika", str(n))
    query = """query($id: ID!, $cursor: String) {node(id: $id) {... on PullRequestReviewThread {
        comments(first: 100, after: $cursor) {nodes {body} pageInfo {hasNextPage endCursor}}}}}"""
    pages = kit.graphql.paginate(query, threads(kit, "id")[0])
    bodies = [[node["body"] for node in page["node"]["comments"]["nodes"]] for page in pages]
    assert bodies == [[str(n) for n in range(100)], [str(n) for n in range(100, 120)]]
    assert threads(kit, "comments(last: 1) {nodes {body}}")[0]["comments"]["nodes"] == [
        {"body": "119"}
    ]


def test_queries_that_github_refuses_are_refused(pull, kit):
    pull.comment_on_line("mika", "cart.py", 5, "Why?")
    nested = "comments(first: 100) {nodes {pullRequestReview {comments(first: 100) {nodes {id}}}}}"
    assert "Cannot query field 'resolved'" in failure(threads, kit, "resolved")
    assert failure(threads, kit, "comments {nodes {id}}") == "MISSING_PAGINATION_BOUNDARIES"
    assert failure(threads, kit, "comments(first: 101) {nodes {id}}") == "EXCESSIVE_PAGINATION"
    assert failure(threads, kit, nested) == "MAX_NODE_LIMIT_EXCEEDED"
    assert failure(kit.graphql, '{repository(owner: "acme", name: "no") {id}}') == "NOT_FOUND"
    assert threads(kit, "comments {totalCount}") == [{"comments": {"totalCount": 1}}]


def test_resolving_a_thread_needs_contents_write(github, pull, connect, kit):
    thread = pull.comment_on_line("mika", "cart.py", 5, "Why?")
    narrow = connect(github.add_token("owner", {"pull_requests": "write", "contents": "read"}))
    assert threads(narrow, "viewerCanResolve") == [{"viewerCanResolve": False}]
    [identity] = threads(kit, "id")
    assert failure(narrow.graphql, RESOLVE, identity) == "FORBIDDEN"
    assert not thread.resolved
    assert kit.graphql(RESOLVE, identity)["resolveReviewThread"]["thread"]["isResolved"]
    assert thread.resolved_by == "owner"


def test_a_pull_request_tells_its_reviews_comments_decision_and_issues(repo, pull, kit):
    repo.open_issue("Crash")
    pull.edit("Fixes #2")
    pull.comment("mika", "Spam").minimized = True
    repo.protect("main", required_approvals=1)
    assert read(kit, "reviewDecision")["reviewDecision"] == "REVIEW_REQUIRED"
    pull.review("mika", "REQUEST_CHANGES", "No")
    pull.review("mika", "COMMENT", "Still no")
    data = read(
        kit,
        f"""reviewDecision closingIssuesReferences(first: 5) {{nodes {{title}}}}
        comments(first: 5) {{nodes {{{COMMENT}}}}}
        reviews(first: 5, states: [COMMENTED]) {{nodes {{{COMMENT}}}}}""",
    )
    assert data["reviewDecision"] == "CHANGES_REQUESTED"
    assert data["closingIssuesReferences"]["nodes"] == [{"title": "Crash"}]
    assert data["comments"]["nodes"][0]["isMinimized"]
    assert [review["body"] for review in data["reviews"]["nodes"]] == ["Still no"]
    query = """{search(query: "is:pr author:@me", type: ISSUE, first: 5) {
        issueCount nodes {... on PullRequest {url}}}}"""
    assert kit.graphql(query)["search"] == {"issueCount": 1, "nodes": [{"url": pull.url}]}
