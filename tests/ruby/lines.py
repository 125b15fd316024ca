"""Ruby's lines, against its Coverage module."""
import json
import shutil

from rubies import RubyRecording, on_each_ruby

SUBJECT = """
    def classify(x)
      return :none if x.nil?
      a = 1; b = 2
      i = 0
      i += 1 while i < 3
      [1, 2].each { |y| y }
      case x
      when 1 then :one
      when 2
        :two
      else nil
      end
      begin
        raise 'x' if x == 2
        a + b
      rescue ArgumentError
        :never
      rescue
        :rescued
      else
        :fine
      ensure
        a.to_s
      end
    end

    class Unused
      def never
        puts 'never'
      end
      class_eval "def made\\n1\\nend", __FILE__, __LINE__
    end
    [nil, 1, 2].each { classify(_1) }
    Unused.new.made
    """

MEASURED = """
    require 'coverage'
    require 'json'
    Coverage.start
    load ARGV[0]
    warn JSON.generate(Coverage.result.select { |path, _| path.include?('/subject/') })
    """


class Lines(RubyRecording):
    def assert_agrees(self, path, *options):
        done = self.run_program(*self.script(MEASURED, "measured.rb"), path)
        expected = {(file, line): hits for file, counts in json.loads(done.stderr).items()
                    for line, hits in enumerate(counts, 1) if hits is not None}
        self.compare([self.ruby, path], "--lines", *options)
        found = {(row["file"], row["line"]): row["hits"] for row in self.rows(
            "sql", self.db, "SELECT file, line, hits FROM source_line")}
        self.assertEqual(set(found.items()), set(expected.items()))
        self.assertTrue(0 in found.values() and len(found) > 15)

    @on_each_ruby
    def test_hits_and_lines_that_never_ran(self):
        path = self.script(SUBJECT, "subject/main.rb")[1]
        for options in [], ["--no-timeline"], ["--include", "Unused#made"]:
            self.assert_agrees(path, *options)

    @on_each_ruby
    def test_a_real_library(self):
        for name in "optparse", "prettyprint", "shellwords":
            found = self.run_program(self.ruby, "-e", f"print $:.resolve_feature_path('{name}')[1]")
            shutil.copy(found.stdout.decode(), self.write(f"subject/{name}.rb", ""))
        self.assert_agrees(self.script("""
            %w[optparse prettyprint shellwords].each { require_relative _1 }
            parser = OptionParser.new { |o| o.on('-n N', Integer); o.on('--[no-]loud', 'Shout') }
            p parser.parse('-n 3 --no-loud "a b"'.shellsplit, into: {})
            puts parser.help.size > 0
            puts PrettyPrint.format(+'', 9) { |q| q.group { 9.times { q.text 'x'; q.breakable } } }
            """, "subject/main.rb")[1])
