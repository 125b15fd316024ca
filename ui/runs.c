#include "ui/runs.h"

#include "analysis/runs.h"

void ui_select_run(struct ui *ui, struct view *by, int64_t id)
{
    struct run run = {0};
    struct call raiser;
    if (run_raiser(ui->db, id, &raiser)) {
        ui_select(ui, by, raiser.id, MAX(raiser.end - 1, raiser.start));
        ui->at.top = (struct stack_moment){.call = raiser.id, .time = raiser.end};
    } else if (query_run(ui->db, id, &run)) {
        ui_select(ui, by, run.call, run.start);
    }
    buffer_free(&run.name);
}

void ui_narrow_to_run(struct ui *ui, int64_t id)
{
    struct run run = {0};
    if (query_run(ui->db, id, &run)) {
        bool is_inside = scope_has_call(ui->db, &(struct scope){.run = id}, ui->at.call.id);
        ui->at.scope.run = is_inside ? id : 0;
        ui->at.scope.from = run.start;
        ui->at.scope.until = add_clamped(run.end, 1);
        if (ui->at.call.id == run.call)
            ui_set_window(ui, run.start, run.end - run.start);
        ui_say(ui, "Every view is narrowed to this run%s. x widens them again.",
               is_inside ? "" : "'s time");
    }
    buffer_free(&run.name);
}
