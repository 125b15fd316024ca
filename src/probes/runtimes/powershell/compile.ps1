# Compiles $env:TRACETUI_SHIM_SOURCE to $env:TRACETUI_SHIM, or prints why it cannot.
# Add-Type would not let the shim see the engine's internals. No cmdlet is used, since finding one
# takes time.
using namespace Microsoft.CodeAnalysis
using namespace Microsoft.CodeAnalysis.CSharp
using namespace System.Reflection.Metadata
using namespace System.Reflection.Metadata.Ecma335
using namespace System.Reflection.PortableExecutable

# The compiler reads a copy in which every type is public, so that the shim may derive from one.
function Open-Assembly([string] $Name) {
    [byte[]] $bytes = [IO.File]::ReadAllBytes("$PSHOME/$Name.dll")
    $image = [PEReader]::new([IO.MemoryStream]::new($bytes))
    $tables = [PEReaderExtensions]::GetMetadataReader($image)
    [int] $at = $image.PEHeaders.MetadataStartOffset +
        [MetadataReaderExtensions]::GetTableMetadataOffset($tables, 'TypeDef')
    [int] $size = [MetadataReaderExtensions]::GetTableRowSize($tables, 'TypeDef')
    for ([int] $left = $tables.TypeDefinitions.Count; $left; $left--) {
        # A row begins with three bits of visibility: 1 is public, and 2 nested and public.
        $bytes[$at] = $bytes[$at] -band 0xf8 -bor ($bytes[$at] -band 6 ? 2 : 1)
        $at += $size
    }
    [MetadataReference]::CreateFromStream([IO.MemoryStream]::new($bytes))
}

try {
    $null = [Reflection.Assembly]::Load('Microsoft.CodeAnalysis.CSharp')
    [MetadataReference[]] $references = @(
        Open-Assembly System.Management.Automation
        Open-Assembly Microsoft.PowerShell.ConsoleHost
        foreach ($name in 'Collections', 'Collections.Specialized', 'Console', 'Linq',
            'Linq.Expressions', 'Runtime', 'Runtime.InteropServices', 'Runtime.Numerics',
            'Memory', 'Net.Primitives', 'Text.RegularExpressions', 'Threading') {
            [MetadataReference]::CreateFromFile("$PSHOME/ref/System.$name.dll")
        })
    $options = [CSharpCompilationOptions]::new('DynamicallyLinkedLibrary').WithAllowUnsafe($true).
        WithOptimizationLevel('Release').WithMetadataImportOptions('All')
    # A newer compiler's warning must not stop anyone's recording, so only the tests ask for this.
    if ($env:TRACETUI_SHIM_STRICT) {
        $options = $options.WithWarningLevel(9999).WithGeneralDiagnosticOption('Error')
    }
    $flags = $options.GetType().GetProperty('TopLevelBinderFlags', 'Instance, NonPublic' -as
        [Reflection.BindingFlags])
    $flags.SetValue($options, [Enum]::Parse($flags.PropertyType, 'IgnoreAccessibility'))
    [SyntaxTree[]] $trees = [CSharpSyntaxTree]::ParseText($env:TRACETUI_SHIM_SOURCE)
    $image = [IO.MemoryStream]::new()
    $result = [CSharpCompilation]::Create('tracetui', $trees, $references, $options).Emit($image)
    if (-not $result.Success) {
        throw $result.Diagnostics.Where({ $_.Severity -eq 'Error' }) -join '; '
    }
    # pwsh would not start with half a file, and another may be compiling too.
    $file = [IO.File]::Create("$env:TRACETUI_SHIM.$PID")
    $image.WriteTo($file)
    $file.Flush($true)
    $file.Dispose()
    [IO.File]::Move("$env:TRACETUI_SHIM.$PID", $env:TRACETUI_SHIM, $true)
}
catch {
    [IO.File]::Delete("$env:TRACETUI_SHIM.$PID")
    [Console]::WriteLine("the tracer could not be built for $($PSVersionTable.PSVersion): $_")
}
