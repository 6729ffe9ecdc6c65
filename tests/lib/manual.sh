# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Tests take their commands from the manual, so that the two cannot differ.

# recipe NAME: prints the manual's block whose fence has that name, without its indentation.
recipe()
{
	local text

	text=$(awk -v name="$1" '
		/^ *```$/ { column = 0 }
		column { print substr($0, column) }
		$1 ~ /^```/ && $2 == name { column = index($0, "`") }' \
		"$TESTS_DIR"/../{README.md,Documentation/*.md})
	echo "${text:?the manual has no recipe called $1}"
}

# follow_in NAMESPACE NAME [VARIABLE=VALUE...]: type a recipe's commands there.
follow_in()
{
	local commands

	commands=$(recipe "$2")
	ip netns exec "$1" env "${@:3}" sh -exc "$commands"
}

# Follows the README's first steps as root, with the driver that was built here.
follow_first_steps()
{
	local steps

	steps=$(recipe first-steps)
	steps=${steps//sudo /}
	eval "${steps/modprobe ipoib_eth/load_driver}"
}
