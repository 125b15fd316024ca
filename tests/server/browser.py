"""Logs in the browser's Output view."""
import terminal


class Streams(terminal.Case):
    def test_each_line_names_its_stream_and_streams_can_be_picked(self):
        self.tracetui("record", "-o", "db", "sh", "-c",
                      "echo one >a.log; echo two; echo three >b.log; echo four >&2")
        self.open("db")
        self.press("1")
        self.see(r"a\.log +one.*\n.*stdout +two.*\n.*b\.log +three.*\n.*stderr ▌four")
        self.press("e", "e", "e")
        self.see("a.log only", "s +one", without=r"s +(two|three|▌four)")
        self.answer("p", "b.log stdot")
        self.see("there is no stream 'stdot'")
        self.press("BSpace", *["DC"] * 5)
        self.answer(" ", "stdout")
        self.see("b.log stdout only", r"stdout +two.*\n.*b\.log +three", without=r"log +one|▌four")
        self.answer("p", "")
        self.see(r"log +one", "▌four", without=" only")
