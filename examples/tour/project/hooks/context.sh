echo "This project has $(ls hooks | wc -l) hooks. Run the tests before you finish."
