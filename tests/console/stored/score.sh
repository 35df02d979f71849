echo "{\"error_mm\": $((4 - $2))}"
