#include "analysis/coverage/reports.h"

#include "base/unicode.h"

void report_lcov(struct buffer *out, const struct coverage *all)
{
    for (struct coverage file = {0}; coverage_next_file(all, &file);) {
        buffer_add(out, TEXT("TN:\nSF:"));
        add_printable(out, text_of(file.first->file));
        for (const struct source_line *line = file.first; line < file.end; line++)
            buffer_printf(out, "\nDA:%lld,%lld", (long long)line->line, (long long)line->hits);
        buffer_printf(out, "\nLF:%lld\nLH:%lld\nend_of_record\n", (long long)coverage_lines(&file),
                      (long long)file.ran);
    }
}

void report_cobertura(struct buffer *out, const struct coverage *all, int64_t milliseconds)
{
    buffer_printf(out,
                  "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
                  "<coverage line-rate=\"%.4f\" branch-rate=\"0\" lines-covered=\"%lld\" "
                  "lines-valid=\"%lld\" "
                  "branches-covered=\"0\" branches-valid=\"0\" complexity=\"0\" version=\"%s\" "
                  "timestamp=\"%lld\">\n"
                  "<packages>\n<package name=\".\" line-rate=\"%.4f\" branch-rate=\"0\" "
                  "complexity=\"0\">\n<classes>\n",
                  coverage_rate(all), (long long)all->ran, (long long)coverage_lines(all),
                  PACKAGE_VERSION, (long long)milliseconds, coverage_rate(all));
    for (struct coverage file = {0}; coverage_next_file(all, &file);) {
        buffer_add(out, TEXT("<class name=\""));
        add_xml(out, text_of(file.first->file));
        buffer_add(out, TEXT("\" filename=\""));
        add_xml(out, text_of(file.first->file));
        buffer_printf(
            out, "\" line-rate=\"%.4f\" branch-rate=\"0\" complexity=\"0\">\n<methods/>\n<lines>\n",
            coverage_rate(&file));
        for (const struct source_line *line = file.first; line < file.end; line++)
            buffer_printf(out, "<line number=\"%lld\" hits=\"%lld\"/>\n", (long long)line->line,
                          (long long)line->hits);
        buffer_add(out, TEXT("</lines>\n</class>\n"));
    }
    buffer_add(out, TEXT("</classes>\n</package>\n</packages>\n</coverage>\n"));
}
