"""Lines of logs at 80x24, alone and in a recording."""
import terminal

NGINX = '''\
2027/01/01 11:30:00 [notice] 17#17: start worker processes
2027/01/01 11:30:20 [error] 18#18: *1 open() "/srv/a.css" failed (13: Permission denied)
2027/01/01 11:30:40 [notice] 17#17: exit
'''


class Alone(terminal.Case):
    def test_the_time_of_day_stands_for_the_stamp_and_levels_have_lanes(self):
        self.open(self.write("error.log", NGINX), environment="TZ=Asia/Kolkata")
        self.see(r"\A error.log +40.0 s +3 lines",
                 r"▶ 11:30:00  info +2027/01/01 11:30:00 \[notice",
                 r"^ +11:30:20  error +… \[error\] 18#18: \*1 open\(\) .* failed",
                 "Timeline.*▏11:30:10 .*▏11:30:20 ", r"^ error {39}▓$", r"^▶info +▓ {60,}▓$",
                 without="─ Call|go to call|stderr")
        self.press("Enter")
        self.see("A log alone has no calls")
        self.press("t")
        self.see("exit", without="open")
        self.press("\\", "\\")
        self.see("No row is wrapped", r"11:30:40 \[notice\] 17#17: exit")

    def test_a_log_of_months_has_dates(self):
        self.open(self.write("jobs.log", "2026-01-05 09:00:00 started\n2026-03-06 10:00:00 done\n"))
        self.see(r"\A.*60d 01h", "^ +Mar 06 10:00:00  … done", r"Timeline.*▏2026-02-\d\d ")

    def test_several_name_each_file_once(self):
        for name in "web.log", "jobs.log":
            self.write(name, "2027-01-01 11:30:00 started\n2027-01-01 11:30:01 stopped\n")
        self.open("web.log", "jobs.log")
        self.see("11:30:01 web.log +… stopped", "11:30:01 jobs.log +… stopped")
        self.press("e")
        self.see(r"\.log only")

    def test_a_level_is_picked_in_all_the_logs(self):
        for name in "web", "jobs":
            self.write(f"{name}.log", f"2027-01-01 11:30:00 ERROR {name} failed\n"
                                      "2027-01-01 11:30:01 INFO went on\n")
        self.open("web.log", "jobs.log")
        self.see(r"error +web\.log", r"info +jobs\.log")
        self.press("g", "t")
        self.see("web failed", "jobs failed", without="went on")


class Recorded(terminal.Case):
    def test_a_stamp_gives_way_only_where_the_line_is_cut_and_it_is_not_the_message(self):
        tail = " and so on" * 8
        self.write("lines", "first\n2027-01-01 11:30:00 fits\n"
                            f"[01/Jan/2027 11:30:01] GET /a{tail}\n"
                            f"due on 2027-01-01 11:30:02{tail}\n")
        self.tracetui("record", "-o", "db", "cat", "lines")
        self.open("db")
        self.see("11:30:00 fits", r"\[…\] GET /a", "due on 2027-01-01 11:30:02")
        self.press("j", "j")
        self.see(r"▶ .*\[01/Jan/2027 11:30:01\] GET")
