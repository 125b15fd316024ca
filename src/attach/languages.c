#include "attach/languages/languages.h"

const struct language *const languages[] = {
    &powershell_language, &dotnet_language, &hotspot_language,
    &java_language,       &python_language, NULL,
};
