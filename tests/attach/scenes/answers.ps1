# Answers each line, until stdin is closed.
function Write-Answers {
    while ($null -ne [Console]::In.ReadLine()) {
        Write-Host answer # prints
    }
}

'ready'
Write-Answers
'done'
exit 7
