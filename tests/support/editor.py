"""Studio's editor, as someone at a keyboard uses it."""

from playwright.sync_api import expect

from tests.support.waiting import wait_until

# Only the lines in view are in the page, and notes are drawn among them.
_TEXT = """async (content) => {
  const { EditorView } = await import("/static/workflows/vendor/codemirror.js");
  return EditorView.findFromDOM(content).state.doc.toString();
}"""


class Editor:
    def __init__(self, page, label="Workflow YAML"):
        self.page, self.content = page, page.get_by_label(label)
        self.offered = page.locator(".cm-tooltip-autocomplete .cm-completionLabel")

    @property
    def text(self):
        return self.content.evaluate(_TEXT)

    def expect_text(self, text):
        wait_until(lambda: self.text == text)

    def fill(self, text):
        """Replace all of the text, and leave the caret at its end."""
        self.content.press("Control+a")
        self.page.keyboard.insert_text(text)
        self.expect_text(text)

    def pick(self, typed, label):
        self.page.keyboard.type(typed)
        expect(self.offered.first).to_have_text(label)
        # CodeMirror ignores a key that follows the list's opening at once.
        self.page.wait_for_timeout(100)
        self.page.keyboard.press("Enter")
