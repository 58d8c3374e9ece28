# Schedules the two scripts beside this one. Run it once, as an administrator, from
# C:\Program Files\carded, where only administrators can change them.
param([Parameter(Mandatory)] [string] $Url)
$ErrorActionPreference = 'Stop'

function Register-Script($Name, $Arguments, $AtStart, $Principal) {
	$action = New-ScheduledTaskAction -Execute 'powershell.exe' `
		-Argument "-NoProfile -NonInteractive -WindowStyle Hidden -ExecutionPolicy RemoteSigned -File `"$PSScriptRoot\$Name.ps1`" $Arguments"
	$often = New-ScheduledTaskTrigger -Once -At (Get-Date) -RepetitionInterval (New-TimeSpan -Minutes 15)
	$settings = New-ScheduledTaskSettingsSet -AllowStartIfOnBatteries -DontStopIfGoingOnBatteries -StartWhenAvailable `
		-ExecutionTimeLimit (New-TimeSpan -Minutes 10)
	Register-ScheduledTask -TaskName $Name -Action $action -Trigger $AtStart, $often -Principal $Principal -Settings $settings -Force
}

# The ids of SYSTEM and of the group Users are the same in every language.
Register-Script 'carded-machine' "-Url `"$Url`"" (New-ScheduledTaskTrigger -AtStartup) (New-ScheduledTaskPrincipal -UserId 'S-1-5-18')
Register-Script 'carded-user' '' (New-ScheduledTaskTrigger -AtLogOn) (New-ScheduledTaskPrincipal -GroupId 'S-1-5-32-545')
Start-ScheduledTask -TaskName 'carded-machine'
